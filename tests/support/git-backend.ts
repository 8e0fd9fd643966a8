import { spawn } from "node:child_process";
import type { IncomingMessage, ServerResponse } from "node:http";
import { buffer } from "node:stream/consumers";

/** Answers a request with `git http-backend`, from the repositories in `root`. */
export async function relayGit(
  root: string,
  request: IncomingMessage,
  response: ServerResponse,
  more: NodeJS.ProcessEnv = {},
) {
  const [path, query = ""] = request.url!.split("?");
  const env = {
    PATH: process.env.PATH,
    GIT_PROJECT_ROOT: root,
    GIT_HTTP_EXPORT_ALL: "1",
    GIT_PROTOCOL: request.headers["git-protocol"]?.toString(),
    PATH_INFO: path,
    QUERY_STRING: query,
    REQUEST_METHOD: request.method,
    CONTENT_TYPE: request.headers["content-type"],
    HTTP_CONTENT_ENCODING: request.headers["content-encoding"],
    ...more,
  };
  const backend = spawn("git", ["http-backend"], { env });
  request.pipe(backend.stdin.on("error", () => {}));
  const output = await buffer(backend.stdout);
  const split = output.indexOf("\r\n\r\n");
  const headers = Object.fromEntries(`${output.subarray(0, split)}`.split("\r\n").map((line) => line.split(": ")));
  response.writeHead(Number.parseInt(headers.Status ?? "200", 10), headers).end(output.subarray(split + 4));
}

/** Lets anybody fetch the repositories in `root`. */
export const serveRepositories = (root: string) => (request: IncomingMessage, response: ServerResponse) =>
  relayGit(root, request, response);
