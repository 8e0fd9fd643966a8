import { join } from "node:path";
import { applyEdits, modify } from "jsonc-parser";
import { messageOf } from "../../protocol/errors.ts";
import { objectIn } from "../../protocol/extensions/json.ts";
import { isObject } from "../../protocol/is-object.ts";
import { serverNameOf, serversKey } from "../../protocol/mcp/entries.ts";
import { lineEndOf, saveText, textAt } from "../config/save.ts";
import { UsageError } from "../exit.ts";
import { agentHome } from "../home.ts";
import { locateTree } from "../tree/locate.ts";

/** A file of servers, which is changed in place so that its comments and other entries stay. */
export class ServersFile {
  private readonly text: string;
  private readonly parent: string[];
  private readonly keys: string[];

  constructor(readonly path: string) {
    this.text = textAt(path).replace(/^\uFEFF/, "");
    try {
      const file = objectIn(this.text);
      const key = serversKey(file) ?? (Object.values(file).some(isObject) ? undefined : "mcpServers");
      this.parent = key ? [key] : [];
      this.keys = Object.keys(Object(key ? file[key] : file));
    } catch (error) {
      throw new UsageError(`${path} cannot be changed: ${messageOf(error)}. Mend it, then try again.`);
    }
  }

  /** The user's own, or the project's. */
  static async open({ project }: { project?: boolean }): Promise<ServersFile> {
    return new ServersFile(project ? join((await locateTree(".")).root, ".mcp.json") : join(agentHome(), "mcp.json"));
  }

  keyOf(name: string): string | undefined {
    return this.keys.find((key) => serverNameOf(key) === serverNameOf(name));
  }

  /** With no entry, the server is removed. */
  set(key: string, entry?: object): void {
    const formattingOptions = { insertSpaces: true, tabSize: 2, eol: lineEndOf(this.text) };
    const text = this.text.trim() ? this.text : "{}\n";
    saveText(this.path, applyEdits(text, modify(text, [...this.parent, key], entry, { formattingOptions })));
  }
}
