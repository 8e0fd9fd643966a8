import { randomUUID } from "node:crypto";
import { chmodSync, existsSync, mkdirSync, readFileSync, realpathSync, rmSync, statSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { type Document, isAlias, isMap, isScalar, parseDocument, type ToStringOptions } from "yaml";
import { replaceFile } from "../../protocol/files.ts";
import { sizeLimits } from "../../protocol/limits.ts";
import { UsageError } from "../exit.ts";
import { parseConfig } from "./parse.ts";

/** With no value, the setting is removed. */
export type Change = [key: string[], value: unknown];

const styleOf = (text: string): ToStringOptions => ({
  lineWidth: 0,
  indent: /^( +)[^\s#-]/m.exec(text)?.[1]?.length ?? 2,
  indentSeq: !/^( *)[^\s#-].*:\n\1- /m.test(text),
  flowCollectionPadding: /[[{] \S/.test(text),
});

function put(document: Document, key: string[], value: unknown): void {
  for (let depth = 0; depth < key.length; depth++) {
    const parent = key.slice(0, depth);
    const node = document.getIn(parent, true);
    if (isMap(node)) {
      if (node.items.length === 0) node.flow = false;
      continue;
    }
    const map = document.createNode({});
    if (isScalar(node)) map.commentBefore = node.comment ?? node.commentBefore;
    document.setIn(parent, map);
  }
  const [old, node] = [document.getIn(key, true), document.createNode(value)];
  if (isScalar(old) && isScalar(node) && typeof old.value === typeof value) old.value = value;
  else {
    const { comment, commentBefore, flow } = Object(old);
    document.setIn(key, Object.assign(node, { comment, commentBefore, flow }));
  }
}

/** The comments above it stay, and a section that it leaves empty goes. */
function remove(document: Document, key: string[]): void {
  const parent = key.slice(0, -1);
  const map = document.getIn(parent, true);
  if (!isMap(map)) return;
  const index = map.items.findIndex((pair) => String(pair.key) === key.at(-1));
  if (index < 0) return;
  const [gone, next] = [map.items.splice(index, 1)[0]?.key, map.items[index]?.key];
  if (index === 0 && isScalar(next)) next.spaceBefore = false;
  const above = isScalar(gone) ? gone.commentBefore : undefined;
  if (above && isScalar(next)) next.commentBefore = [above, next.commentBefore].filter(Boolean).join("\n");
  else if (above) map.comment = [above, map.comment].filter(Boolean).join("\n");
  if (map.items.length === 0 && parent.length > 0 && !map.comment && !map.commentBefore) remove(document, parent);
}

/** `text` with the changes made, in its own style. It throws unless the result can be used. */
export function withChanges(text: string, path: string, changes: Change[]): string {
  const clean = text.replace(/^\ufeff/, "").replace(/\r\n?/g, "\n");
  const document = parseDocument(clean);
  // This says where the mistake is.
  if (document.errors.length > 0) parseConfig(text, path);
  for (const [key, value] of changes) {
    if (key.some((_part, depth) => isAlias(document.getIn(key.slice(0, depth), true)))) {
      throw new UsageError(`${key.join(".")} is behind a YAML alias. Change it in ${path} with an editor.`);
    }
    if (value === undefined) remove(document, key);
    else put(document, key, value);
  }
  const written = document.toString(styleOf(clean)).replace(/^\{\}\n/m, "");
  const result = (text.startsWith("\ufeff") ? "\ufeff" : "") + written.replaceAll("\n", lineEndOf(text));
  if (Buffer.byteLength(result) > sizeLimits.configBytes) {
    throw new UsageError(`${path} would be over 256 KiB. Give a shorter value.`);
  }
  parseConfig(result, `Nothing was written: with this change, ${path}`);
  return result;
}

export const lineEndOf = (text: string) => (text.includes("\r\n") ? "\r\n" : "\n");

export const textAt = (path: string) => (existsSync(path) ? readFileSync(path, "utf8") : "");

/** Readers see the old file or the new one. It keeps its mode, and a link to it, as from dotfiles, stays a link. */
export function saveText(path: string, text: string): void {
  const mode = statSync(path, { throwIfNoEntry: false })?.mode;
  const file = mode === undefined ? path : realpathSync(path);
  const draft = `${file}.${randomUUID()}`;
  mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
  try {
    writeFileSync(draft, text, { flag: "wx", mode, flush: true });
    if (mode !== undefined) chmodSync(draft, mode);
    replaceFile(draft, file);
  } finally {
    rmSync(draft, { force: true });
  }
}

export const saveSettings = (path: string, changes: Change[]) =>
  saveText(path, withChanges(textAt(path), path, changes));
