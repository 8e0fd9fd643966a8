import { readFileSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { extname, isAbsolute, resolve } from "node:path";
import type { Image } from "../../../protocol/events.ts";
import { sizeLimits } from "../../../protocol/limits.ts";
import { t } from "../language.ts";

const mediaTypes: Record<string, Image["media_type"]> = {
  ".png": "image/png",
  ".jpg": "image/jpeg",
  ".jpeg": "image/jpeg",
  ".gif": "image/gif",
  ".webp": "image/webp",
};

export const mention = (path: string) => (/\s/.test(path) ? `@"${path}"` : `@${path}`);

function imageAt(path: string) {
  const media_type = mediaTypes[extname(path).toLowerCase()];
  const file = media_type && path.length < 1000 ? statSync(path, { throwIfNoEntry: false }) : undefined;
  return media_type && file?.isFile() ? { path, media_type, size: file.size } : undefined;
}

/** Dropping a file on a terminal pastes its path, in quotes or with backslashes. For an image, this is its mention. */
export function droppedImage(pasted: string): string | undefined {
  const text = pasted.trim();
  const path = /^(['"])(.+)\1$/.exec(text)?.[2] ?? (process.platform === "win32" ? text : text.replace(/\\(.)/g, "$1"));
  return isAbsolute(path) && !path.includes("\n") && imageAt(path) ? `${mention(path)} ` : undefined;
}

/** The images that a message names with an `@`. */
export function imagesIn(text: string, cwd: string): Image[] | undefined {
  const named = [...text.matchAll(/(?<!\S)@(?:"([^"\n]+)"|(\S*\w))/g)].map(([, quoted, bare]) =>
    resolve(cwd, (quoted ?? bare ?? "").replace(/^~(?=\/)/, homedir)),
  );
  const images = [...new Set(named)].flatMap((path) => imageAt(path) ?? []);
  if (
    images.length > sizeLimits.promptImages ||
    images.reduce((sum, { size }) => sum + size, 0) > sizeLimits.promptImageBytes
  ) {
    throw new Error(
      t(
        "A message may have 8 images, of 8 MiB together. Send fewer or smaller ones.",
        "每条消息最多 8 张图片，合计不超过 8 MiB。请减少或缩小图片。",
      ),
    );
  }
  return images.length
    ? images.map(({ path, media_type }) => ({ media_type, base64: readFileSync(path, "base64") }))
    : undefined;
}
