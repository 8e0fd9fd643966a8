import { resolvePath } from "../../protocol/resolve-path.ts";
import type { CopyStep, ImageSettings, Origin, PlannedFile, Stage } from "./builder.ts";
import type { Context } from "./context.ts";
import { type Instruction, jsonForm, readInstruction, splitWords } from "./dockerfile.ts";
import type { Expander, Variables } from "./variables.ts";

interface Surroundings {
  expander: Expander;
  context: Context;
  /** From the config. They go over any default. */
  args: Variables;
  /** Declared before the first FROM. */
  globals: Variables;
  originOf(name: string): Promise<Origin>;
}

/** A sandbox leaves none of these in force. */
const WITHOUT_EFFECT = /^(CMD|ENTRYPOINT|EXPOSE|HEALTHCHECK|LABEL|MAINTAINER|STOPSIGNAL|VOLUME)$/;
const REMOTE = /^(\w+:\/\/|git@)/;
const ARCHIVE = /\.(tar|tgz|tbz2?|txz|tar\.\w+)$/;
const FILE_MODE = 0o100644;

/** Each `NAME` or `NAME=default` of an ARG that has a value. */
export function declaredArgs(
  rest: string,
  known: Variables,
  { expander, args, globals }: Omit<Surroundings, "context" | "originOf">,
) {
  return splitWords(rest, expander.escaper).flatMap((word): [string, string][] => {
    const [name = "", fallback] = word.split(/=(.*)/s);
    const value = args.get(name) ?? (fallback === undefined ? globals.get(name) : expander.expand(fallback, known));
    return value === undefined ? [] : [[name, value]];
  });
}

/** Turns one stage's instructions into steps. */
export class StagePlanner {
  readonly settings: ImageSettings;
  readonly steps: Stage["steps"] = [];
  readonly args: Map<string, string>;

  constructor(
    base: ImageSettings,
    inheritedArgs: Variables,
    private readonly around: Surroundings,
  ) {
    this.settings = { ...base, env: { ...base.env }, triggers: [] };
    this.args = new Map(inheritedArgs);
  }

  async add(instruction: Instruction): Promise<void> {
    const { keyword, rest, label } = instruction;
    const { settings } = this;
    switch (keyword) {
      case "RUN":
        return this.run(instruction);
      case "ADD":
      case "COPY":
        return this.copy(instruction);
      case "ARG":
        for (const [name, value] of declaredArgs(rest, this.variables, this.around)) this.args.set(name, value);
        return;
      case "ENV":
        settings.env = { ...settings.env, ...Object.fromEntries(this.assignments(rest)) };
        return;
      case "USER":
        settings.user = this.expand(rest);
        return;
      case "WORKDIR": {
        settings.cwd = resolvePath(settings.cwd, this.expand(rest));
        const folder = { destination: `${settings.cwd}/`, owner: settings.user, mode: undefined };
        this.steps.push({ kind: "copy", label, from: { files: [] }, ...folder });
        return;
      }
      case "SHELL":
        settings.shell = jsonForm(rest) ?? [];
        if (settings.shell.length === 0) throw new Error('write the shell as a list, like ["bash", "-c"]');
        return;
      case "ONBUILD":
        if (readInstruction(rest, "").keyword === "ONBUILD") throw new Error("ONBUILD cannot be nested. Remove one");
        settings.triggers.push(rest);
        return;
      default:
        if (!WITHOUT_EFFECT.test(keyword))
          throw new Error("this is no instruction. Check for a missing backslash above it");
    }
  }

  private get variables(): Map<string, string> {
    return new Map([...this.args, ...Object.entries(this.settings.env)]);
  }

  private expand(word: string, variables: Variables = this.variables): string {
    return this.around.expander.expand(word, variables);
  }

  private assignments(rest: string): [string, string][] {
    const { variables } = this;
    const words = splitWords(rest, this.around.expander.escaper);
    const [first = ""] = words;
    const pairs = first.includes("=") || words.length < 2 ? words : [`${first}=${rest.slice(first.length).trim()}`];
    return pairs.map((pair) => {
      const [name, value] = pair.split(/=(.*)/s);
      if (!name || value === undefined) throw new Error("write each variable as NAME=value");
      return [this.expand(name, variables), this.expand(value, variables)];
    });
  }

  private run({ label, flags, rest, heredocs }: Instruction): void {
    for (const [name, value] of flags) {
      const harmless =
        name === "mount" ? /(^|,)type=(cache|tmpfs)(,|$)/ : name === "network" ? /^(default|none)$/ : null;
      if (harmless?.test(value)) continue;
      throw new Error(
        `--${name}=${value} is refused: a build has no secrets, mounts or privileges, and no network but the proxy. ` +
          "COPY the files that it needs, or move the step to `setup`",
      );
    }
    const [only] = /^<<\S+$/.test(rest) ? heredocs : [];
    const bodies = heredocs.map(({ name, body }) => `\n${body}${name}`).join("");
    const interpreter = only && /^#!(.*)/.exec(only.body)?.[1];
    const script = interpreter ? `${interpreter} <<'${only.name}'${bodies}` : (only?.body ?? `${rest}${bodies}`);
    const { shell, user, cwd } = this.settings;
    const command = jsonForm(rest) ?? [...shell, script];
    this.steps.push({ kind: "run", label, command, env: Object.fromEntries(this.variables), user, cwd });
  }

  private async copy({ keyword, label, flags, rest, heredocs }: Instruction): Promise<void> {
    const { variables } = this;
    const options = new Map(flags.map(([name, value]) => [name, this.expand(value, variables)]));
    const words = (jsonForm(rest) ?? rest.split(/\s+/)).filter((word) => !word.startsWith("<<"));
    const sources = words.map((word) => this.expand(word, variables));
    const written = sources.pop();
    if (sources.some((source) => REMOTE.test(source))) {
      throw new Error("a URL is not fetched here. Download it in a RUN step, which goes through the proxy");
    }
    if (keyword === "ADD" && sources.some((source) => ARCHIVE.test(source))) {
      throw new Error("an archive is not unpacked here. COPY it, and unpack it in a RUN step");
    }
    const unknown = [...options.keys()].find((name) => !/^(from|chown|chmod|link)$/.test(name));
    if (unknown) throw new Error(`--${unknown} is not understood. Leave it out`);
    if (!written || sources.length + heredocs.length === 0) throw new Error("name a source and a destination");
    const mode = options.get("chmod");
    if (mode !== undefined && !/^[0-7]{3,4}$/.test(mode)) throw new Error("write --chmod in octal, like 755");

    const stage = options.get("from");
    let from: CopyStep["from"];
    if (stage) from = { origin: await this.around.originOf(stage), sources };
    else {
      let files = heredocs.map(({ name, body, literal }): PlannedFile => {
        const text = literal ? body : this.around.expander.expand(body, variables, { heredoc: true });
        return { below: name, named: true, mode: FILE_MODE, text };
      });
      for (const source of sources) files = files.concat(await this.around.context(source));
      from = { files };
    }
    const isFolder = /(^|\/)\.{0,2}$/.test(written) || sources.length + heredocs.length > 1;
    const destination = `${resolvePath(this.settings.cwd, written)}${isFolder ? "/" : ""}`;
    const attributes = { owner: options.get("chown"), mode: mode ? Number.parseInt(mode, 8) : undefined };
    this.steps.push({ kind: "copy", label, from, destination, ...attributes });
  }
}
