import { z } from "zod";
import type { RouteSpec } from "../../protocol/routes/spec.ts";
import { ErrorReply, routes } from "../../protocol/routes.ts";
import { PROTOCOL_VERSION } from "../../protocol/version.ts";
import type { ParamName } from "./handler.ts";
import { bodyLimit, PathParams } from "./input.ts";

export function openApiDocument() {
  const paths: Record<string, Record<string, unknown>> = {};
  for (const [route, spec] of Object.entries<RouteSpec>(routes)) {
    const [method = "", path = ""] = route.split(" ");
    paths[path] = { ...paths[path], [method.toLowerCase()]: operation(path, spec) };
  }
  return {
    openapi: "3.1.0",
    info: { title: "Drydock", version: String(PROTOCOL_VERSION) },
    paths,
    components: {
      securitySchemes: { token: { type: "http", scheme: "bearer" } },
      responses: { Error: { description: "The cause and the next step", content: content(ErrorReply, "output") } },
    },
  };
}

function operation(path: string, spec: RouteSpec) {
  const inPath = [...path.matchAll(/\{(\w+)\}/g)].map(([, name]) => ({
    name,
    in: "path",
    required: true,
    schema: schemaOf(PathParams.shape[name as ParamName], "input"),
  }));
  const inQuery = Object.entries(spec.query?.shape ?? {}).map(([name, schema]) => ({
    name,
    in: "query",
    required: !z.safeParse(schema, undefined).success,
    schema: schemaOf(schema, "output"),
  }));
  return {
    summary: spec.summary,
    security: spec.access.includes("anyone") ? [] : [{ token: [] }],
    "x-access": spec.access,
    parameters: [...inPath, ...inQuery],
    requestBody: spec.body && { required: true, "x-max-bytes": bodyLimit(spec), content: content(spec.body, "input") },
    responses: {
      200: { description: "Success", content: content(spec.reply, "output") },
      default: { $ref: "#/components/responses/Error" },
    },
  };
}

function content(body: RouteSpec["reply"], io: "input" | "output") {
  if (body === "bytes") return { "application/octet-stream": {} };
  if (body === "events") return { "text/event-stream": {} };
  return { "application/json": { schema: schemaOf(body, io) } };
}

function schemaOf(schema: z.ZodType, io: "input" | "output") {
  const { $schema: _dialect, ...described } = z.toJSONSchema(schema, { io });
  return described;
}
