import type { ServerResponse } from "node:http";
import type { z } from "zod";
import type { RouteName, Routes } from "../../protocol/routes.ts";
import type { Chunks } from "../artifacts/blobs.ts";
import type { CallerWith } from "../identity/access.ts";
import type { SessionRecord } from "../sessions/record.ts";

type ParamsOf<Path> = Path extends `${string}{${infer Name}}${infer Rest}` ? Name | ParamsOf<Rest> : never;
export type ParamName = ParamsOf<RouteName>;

type Parsed<Schema> = Schema extends z.ZodType ? z.output<Schema> : Chunks;

/** A request that has been authorised and validated. */
export interface Call<Name extends RouteName> {
  route: Name;
  caller: CallerWith<Routes[Name]["access"][number]>;
  params: Record<ParamsOf<Name>, string>;
  query: Routes[Name] extends { query: infer Query } ? Parsed<Query> : undefined;
  body: Routes[Name] extends { body: infer Body } ? Parsed<Body> : undefined;
  /** The length of a JSON body. */
  bodyBytes: number;
  /** Of the connection, which may be a reverse proxy's. */
  address: string;
  header(name: string): string | undefined;
  /** The session in the path, as it stood when the call was authorised. */
  session(): Promise<SessionRecord>;
  /** Aborted when the caller has disconnected. */
  gone(): AbortSignal;
}

export interface Download {
  filename: string;
  size: number;
  sha256: string;
  chunks: Chunks;
  /** Frees the source even if the caller left before `chunks` was read. */
  close(): void;
}

export type EventStream = (response: ServerResponse) => Promise<void>;

/** A JSON reply too large to hold in memory. */
export class JsonStream {
  constructor(readonly pieces: AsyncIterable<string>) {}
}

type ReplyOf<Reply> = Reply extends z.ZodType
  ? z.input<Reply> | JsonStream
  : Reply extends "bytes"
    ? Download
    : EventStream;

export type Handlers = {
  [Name in RouteName]: (call: Call<Name>) => ReplyOf<Routes[Name]["reply"]> | Promise<ReplyOf<Routes[Name]["reply"]>>;
};
