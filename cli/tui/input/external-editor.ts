import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { withTemporaryFolder } from "../../temporary-folder.ts";
import { t } from "../language.ts";

/** The variable may hold arguments too, so a shell reads it, as git's does. */
export async function editExternally(text: string): Promise<string> {
  const editor = process.env.VISUAL || process.env.EDITOR || (process.platform === "win32" ? "notepad" : "vi");
  return withTemporaryFolder("message", async (folder) => {
    const file = join(folder, "message.md");
    writeFileSync(file, text);
    const [code] = await once(spawn(`${editor} "${file}"`, { shell: true, stdio: "inherit" }), "exit");
    if (code === 0) return new TextDecoder().decode(readFileSync(file)).trimEnd();
    throw new Error(
      t(
        `${editor} failed, so the message is as it was. Check EDITOR.`,
        `${editor} 运行失败，消息未改动。请检查 EDITOR。`,
      ),
    );
  });
}
