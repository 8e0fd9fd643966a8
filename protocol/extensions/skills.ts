import { posix } from "node:path";
import { extensionLimits, isDefinitionFile } from "../extension-files.ts";
import type { Skills } from "../extensions.ts";
import { readMarkdown } from "../front-matter.ts";
import { cutAfter, oneLine } from "../shorten.ts";
import { type Entry, foldersIn, type Place, TOO_MUCH } from "./place.ts";
import { namedIn, type Part } from "./plugins.ts";
import { SKILL_INDEX, type SkillEntry } from "./skill-text.ts";

/** A skill or a Markdown command, as the person who types `/name` meets it. */
export interface Invocable extends SkillEntry {
  kind: "skill" | "command";
  /** Of its Markdown file. */
  path: string;
  hint?: string;
  /** Only the model may use it. */
  unlisted?: boolean;
  disabled?: boolean;
}

const NAME = /^[\p{L}\p{N}][\p{L}\p{N}_.:-]{0,99}$/u;
const isYes = (value: unknown) => /^(true|yes)$/i.test(String(value));
const brief = (text: string) => oneLine(text).slice(0, 1024).toWellFormed();

function invocableIn(text: string, path: string, kind: Invocable["kind"], part: Part, usualName: string): Invocable {
  const { fields, body } = readMarkdown(text);
  // Many skills have a title for a name.
  const own = kind === "skill" && NAME.test(String(fields.name ?? "")) ? String(fields.name) : usualName;
  if (!NAME.test(own)) throw new Error("its name must be at most 100 letters, digits and hyphens");
  const firstLine = /[^\s#].*/.exec(body)?.[0] ?? "";
  const description = brief(typeof fields.description === "string" ? fields.description : firstLine);
  if (!body && (kind === "command" || !description)) throw new Error("it has no text");
  const hint = fields["argument-hint"];
  return {
    kind,
    name: namedIn(part, own),
    description,
    path,
    // `[file]` reads as a YAML list.
    hint: hint === undefined ? undefined : brief(Array.isArray(hint) ? `[${hint.join(", ")}]` : String(hint)),
    hidden: isYes(fields["disable-model-invocation"]) || undefined,
    unlisted: /^(false|no)$/i.test(String(fields["user-invocable"])) || undefined,
  };
}

export async function readCommands(place: Place, parts: Part[]): Promise<Invocable[]> {
  const commands: Invocable[] = [];
  for (const part of parts) {
    for (const folder of part.layout.commands) {
      const files = (await place.source.list([folder])).filter(({ path }) => isDefinitionFile(path));
      const nameOf = (path: string) =>
        (path.slice(folder.length + 1) || posix.basename(path)).replace(/\.md$/i, "").replaceAll("/", ":");
      const define = (text: string, path: string) => invocableIn(text, path, "command", part, nameOf(path));
      commands.push(...(await place.defineEach(files, define)));
    }
  }
  return place.atMost(commands, extensionLimits.skills, "commands");
}

async function findSkills(place: Place, parts: Part[]) {
  const found = new Map<string, { skill: Invocable; files: Entry[] }>();
  for (const part of parts) {
    for (const parent of part.layout.skills) {
      const entries = await place.source.list([parent]);
      const isMain = (folder: string, { path }: Entry) => path.slice(folder.length).toUpperCase() === "/SKILL.MD";
      const filesOf = new Map<string, Entry[]>();
      const mains = [...foldersIn(parent, entries)].flatMap(([name, files]) => {
        const main = files.find((file) => isMain(`${parent}/${name}`, file));
        if (main) filesOf.set(main.path, files);
        else place.skip(`${parent}/${name}`, "it has no SKILL.md");
        return main ?? [];
      });
      const define = (text: string, path: string) =>
        invocableIn(text, path, "skill", part, posix.basename(posix.dirname(path)));
      for (const skill of await place.defineEach(mains, define))
        found.set(skill.name, { skill, files: filesOf.get(skill.path) ?? [] });
    }
  }
  return place.atMost([...found.values()], extensionLimits.skills, "skills");
}

/** Whole descriptions if they fit, or else shortened ones; the skills that are still left over are found by search. */
function listing(skills: SkillEntry[]): Pick<Skills, "listed" | "unlisted"> {
  const share = Math.max(120, Math.floor(extensionLimits.listingBytes / skills.length) - 40);
  const sizeOf = ({ name, description }: SkillEntry) => Buffer.byteLength(`- ${name}: ${description}\n`);
  const allFit = skills.reduce((sum, skill) => sum + sizeOf(skill), 0) <= extensionLimits.listingBytes;
  let room = extensionLimits.listingBytes;
  const listed = skills
    .map(({ name, description }) => ({
      name,
      description: allFit ? description : cutAfter(description, share),
    }))
    .filter((skill) => {
      room -= sizeOf(skill);
      return room >= 0;
    })
    .slice(0, 500);
  return { listed, unlisted: skills.length - listed.length };
}

export async function readSkills(
  place: Place,
  parts: Part[],
  disabled: readonly string[],
): Promise<{ skills?: Skills; invocables: Invocable[] }> {
  const invocables: Invocable[] = [];
  const index: SkillEntry[] = [];
  const packed: (Entry & { as: string })[] = [];
  let bytes = 0;
  for (const { skill, files } of await findSkills(place, parts)) {
    const { name, description, hidden, path } = skill;
    const size = files.reduce((sum, file) => sum + file.size, 0);
    if (disabled.includes(name)) invocables.push({ ...skill, disabled: true });
    else if (bytes + size > extensionLimits.packBytes || packed.length + files.length > extensionLimits.packFiles)
      place.skip(posix.dirname(path), `with the skills before it, ${TOO_MUCH}`);
    else {
      const within = (file: Entry) =>
        file.path === path ? "SKILL.md" : posix.relative(posix.dirname(path), file.path);
      bytes += size;
      packed.push(...files.map((file) => ({ ...file, as: `${name}/${within(file)}` })));
      index.push({ name, description, hidden });
      invocables.push(skill);
    }
  }
  if (index.length === 0) return { invocables };
  const base64 = Buffer.from(JSON.stringify(index)).toString("base64");
  const files = await place.pack(packed, [{ path: SKILL_INDEX, executable: false, base64 }]);
  return { skills: { files, ...listing(index.filter(({ hidden }) => !hidden)) }, invocables };
}
