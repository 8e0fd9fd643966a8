import { connect } from "node:net";
import type { LocalPaths } from "./paths.ts";

/** `retire` is a stop that a busy process declines. */
export type Request = "stop" | "retire";
export type Response = "stopped" | "busy" | "absent";

/** Resolves once the process has gone, since it holds the connection open until it exits. */
export function ask({ control }: LocalPaths, request: Request): Promise<Response> {
  return new Promise((resolve) => {
    let response: Response = "absent";
    connect(control)
      .on("connect", () => {
        response = "stopped";
      })
      .on("data", () => {
        response = "busy";
      })
      .on("error", () => {})
      .on("close", () => resolve(response))
      .write(request);
  });
}
