import { once } from "node:events";
import { describe, expect, test } from "vitest";
import { ModelError } from "../../runner/models/connect.ts";
import { type Answer, chunk, KEY, provider, refuses, says, sse, streams } from "./provider.ts";

const error = (message: string, rest = {}) => ({ error: { message, ...rest } });
const now = { "retry-after": "0" };

describe("fails at once", () => {
  test.each<[string, Answer, RegExp]>([
    ["unauthenticated", refuses(401, error(`Incorrect key ${KEY}`)), /HTTP 401: Incorrect key \[key\].*OPENAI_API_KEY/],
    ["unauthenticated", refuses(400, [error("API key not valid.")]), /API key not valid/],
    ["forbidden", refuses(403, { detail: "Wrong region" }), /Wrong region/],
    ["unknown_model", refuses(404, { error: "no such model" }), /openai\/org\/test.*no such model.*--model/],
    ["quota", refuses(429, error("Check your plan.", { code: "insufficient_quota" })), /no quota.*Check your plan/],
    ["rate_limited", refuses(429, error("Daily limit"), { "retry-after": "172800" }), /wait of 172800 s.*Daily limit/],
    ["rate_limited", refuses(429, "", { "retry-after": "Fri, 01 Jan 2100 00:00:00 GMT" }), /asks for a wait/],
    ["context_overflow", refuses(400, { object: "error", message: "maximum context length is 8192" }), /8192.*new/],
    ["invalid_request", refuses(422, error("tools: not supported")), /tools: not supported/],
    ["invalid_request", streams(chunk({ content: "So" }), error("Bad schema", { code: 400 })), /Bad schema/],
    ["quota", streams(error("Empty", { type: "insufficient_quota" })), /Empty/],
    ["quota", refuses(200, error("Insufficient balance")), /Insufficient balance/],
    ["filtered", streams(chunk({ content: "So" }, "content_filter")), /content filter/],
    ["filtered", streams(chunk({}, "content_filter: RECITATION")), /RECITATION/],
    ["filtered", streams(chunk({}, "PROHIBITED_CONTENT")), /PROHIBITED_CONTENT/],
    ["invalid_request", refuses(400, error("Could not process image")), /process image/],
    ["context_overflow", refuses(400, error("Input token length too long")), /too long/],
    ["context_overflow", streams(chunk({ content: "So" }, "model_context_window_exceeded")), /window_exceeded/],
    ["quota", refuses(429, error("Your account is in arrears", { code: "1113" })), /arrears/],
    ["quota", refuses(400, error("Access denied", { code: "Arrearage" })), /Access denied/],
    ["unknown_model", refuses(400, error("Model does not exist", { code: "1211" })), /not exist/],
    ["filtered", refuses(400, error("Inappropriate", { code: "data_inspection_failed" })), /Inappropriate/],
    ["filtered", refuses(451, error("Blocked")), /Blocked/],
    ["wrong_endpoint", refuses(200, "<html>Sign in</html>"), /Sign in.*OPENAI_BASE_URL/],
    ["too_large", streams(...Array(5).fill(chunk({ content: "x".repeat(1 << 20) }))), /size limit/],
    ["too_large", (response) => response.write(`data: ${"x".repeat(17 << 20)}`), /one event/],
  ])("%s (%#)", async (kind, answer, message) => {
    const { ask, requests } = await provider([answer]);
    const failure = await ask().catch((thrown) => thrown);
    expect(failure).toBeInstanceOf(ModelError);
    expect([failure.kind, requests.length]).toEqual([kind, 1]);
    expect(failure.message).toMatch(message);
  });
});

describe("tries again", () => {
  const call = { index: 0, id: "a", function: { name: "bash", arguments: "{}" } };
  test.each<[string, Answer, RegExp]>([
    ["an error after some text", streams(chunk({ content: "So" }), error("Overloaded")), /Overloaded/],
    [
      "Qwen's limit a minute",
      refuses(429, error("Allocated quota exceeded", { code: "insufficient_quota" }), now),
      /429/,
    ],
    ["an error event", (response) => response.end('event: error\ndata: {"message":"Busy"}\n\n'), /Busy/],
    ["no finish reason", streams(chunk({ tool_calls: [call] })), /no finish reason/],
    ["only [DONE]", streams(), /no finish reason/],
    ["an empty body", (response) => response.end(), /empty/],
    ["a chunk that is not JSON", streams("{oops"), /not JSON/],
    ["a chunk of the wrong shape", streams({ choices: 1 }), /malformed/],
    ["a reset", (response) => response.write(sse(chunk({ content: "So" })), () => response.destroy()), /broke off/],
    ["silence after some text", (response) => response.write(sse(chunk({ content: "So" }))), /nothing more for 0.2 s/],
    ["a gateway's page", refuses(504, "<h1>Gateway timed out</h1>", now), /HTTP 504.*Gateway timed out/],
  ])("after %s", async (_, answer, message) => {
    const { ask, events } = await provider([answer, says("Whole")], { idle_seconds: 0.2 });
    expect(await ask()).toMatchObject({ text: "Whole", tool_calls: [] });
    expect(events.slice(-2)).toMatchObject([
      { type: "model_retry", attempt: 1, error: expect.stringMatching(message) },
      { type: "text_delta", text: "Whole" },
    ]);
  });
});

test("retries are bounded", async () => {
  const { ask, requests } = await provider([refuses(500, error("Down"), now)]);
  await expect(ask()).rejects.toMatchObject({ kind: "server_error" });
  expect(requests).toHaveLength(7);
});

test("a server that is not running is named", async () => {
  const { ask, server, url, events } = await provider([]);
  await once(server.close(), "close");
  await expect(ask()).rejects.toThrow(`${url} cannot be reached (connect ECONNREFUSED`);
  expect(events).toHaveLength(3);
});

test("the wait for the first byte has its own deadline, which headers do not end", async () => {
  const late: Answer = (response) => {
    response.flushHeaders();
    setTimeout(says("Late"), 300, response);
  };
  const patient = await provider([late], { idle_seconds: 0.1, first_byte_seconds: 1e9 });
  expect([(await patient.ask()).text, patient.requests.length]).toEqual(["Late", 1]);
  const hasty = await provider([() => {}], { first_byte_seconds: 0.05 });
  await expect(hasty.ask()).rejects.toThrow(/no reply for 0.05 s.*first_byte_seconds/);
});

test("Retry-After sets the wait, which a cancel ends", async () => {
  const { ask } = await provider([
    refuses(429, "", { "retry-after-ms": "20", "retry-after": "1" }),
    refuses(429, "", { "retry-after": "100" }),
  ]);
  const cancel = new AbortController();
  const waits: number[] = [];
  const onEvent = (event: any) => waits.push(event.wait_ms) === 2 && setImmediate(() => cancel.abort("stop"));
  await expect(ask({ signal: cancel.signal, onEvent })).rejects.toBe("stop");
  expect(waits).toEqual([20, 100_000]);
});

test.each(["before", "during"])("a cancel %s the reply closes the connection", async (when) => {
  const cancel = new AbortController();
  const stop = () => cancel.abort("stop");
  let closed;
  const { ask } = await provider([
    (response) => {
      closed = once(response, "close");
      if (when === "before") stop();
      else response.write(sse(chunk({ content: "So" })));
    },
  ]);
  await expect(ask({ signal: cancel.signal, onEvent: stop })).rejects.toBe("stop");
  await closed;
});

test("a redirect is not followed, so the key goes nowhere else", async () => {
  const other = await provider([says("ok")]);
  const { ask } = await provider([refuses(307, "", { location: `${other.url}/chat/completions` })]);
  await expect(ask()).rejects.toMatchObject({ kind: "wrong_endpoint" });
  expect(other.requests).toEqual([]);
});

test("a provider's words are capped and lose their control characters", async () => {
  const { ask } = await provider([(response) => response.writeHead(400).write(`\x1b[2J\n${"x".repeat(2 << 20)}`)]);
  const { message } = await ask().catch((thrown) => thrown);
  expect(message).toMatch(/\(HTTP 400: \[2J x{400,500}…\)/);
});

test("a key that cannot be a header is refused without being shown", async () => {
  const { ask } = await provider([says("ok")], { api_key: "sk-first\nsecond" });
  await expect(ask()).rejects.toThrow(/refused the API key \(it holds unprintable characters\)/);
});
