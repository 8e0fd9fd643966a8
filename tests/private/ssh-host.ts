import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { userInfo } from "node:os";
import { join } from "node:path";
import { findProgram } from "../../scripts/setup/path.ts";
import { ADDRESS, type GitHost } from "./git-host.ts";

export function newKey(folder: string, name: string) {
  const path = join(folder, name);
  execFileSync("ssh-keygen", ["-q", "-t", "ed25519", "-N", "", "-f", path]);
  return { path, secret: readFileSync(path, "utf8"), public: readFileSync(`${path}.pub`, "utf8") };
}

/** A real sshd for the host's repositories. Its one key may run git's two programs and git-lfs-authenticate. */
export async function startSsh(host: GitHost) {
  const { root } = host;
  const [hostKey, deployKey] = [newKey(root, "host-key"), newKey(root, "deploy-key")];
  const header = { Authorization: `Basic ${btoa(`git:${host.token}`)}`, "X-From-Ssh": "1" };
  const shell = `set -- $(echo "$SSH_ORIGINAL_COMMAND" | tr -d "'")
case $1 in
  git-lfs-authenticate) printf '{"href":"${host.url}%s/info/lfs","header":${JSON.stringify(header)}}' "$2" ;;
  git-upload-pack | git-receive-pack) exec git "\${1#git-}" "${root}$2" ;;
esac`;
  writeFileSync(join(root, "shell"), shell);
  writeFileSync(join(root, "authorized"), `restrict,command="sh ${root}/shell" ${deployKey.public}`);
  // Run as root, sshd wants the folder that its service would have made.
  if (process.getuid?.() === 0) mkdirSync("/run/sshd", { recursive: true });
  const settings = [
    `AuthorizedKeysFile=${root}/authorized`,
    "StrictModes=no",
    "PasswordAuthentication=no",
    "UsePAM=no",
  ];
  const args = ["-i", "-f", "/dev/null", "-h", hostKey.path, ...settings.map((setting) => `-o${setting}`)];
  const server = createServer((socket) => {
    const sshd = spawn(findProgram("sshd")!, args, { stdio: ["pipe", "pipe", "ignore"] });
    socket.on("error", () => sshd.kill()).pipe(sshd.stdin.on("error", () => {}));
    sshd.stdout.pipe(socket);
  });
  await once(server.listen(0, ADDRESS), "listening");
  const { port } = server.address() as AddressInfo;
  const url = `ssh://${userInfo().username}@${ADDRESS}:${port}`;
  return { url, port, hostKey: hostKey.public, deployKey: deployKey.secret, close: () => server.close() };
}
