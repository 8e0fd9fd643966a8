import { EventEmitter, once } from "node:events";
import { expect, test } from "vitest";
import type { Approver } from "../../runner/jobs/approver.ts";
import { origin, startProxy } from "./harness.ts";

/** The rule on the address lets an approved name lead to the test server; it allows no name by itself. */
async function setUp(policy = {}, allowLoopback = true) {
  const site = await origin(undefined, ["new.test"]);
  const questions: { subject: unknown; signal: AbortSignal; answer(answer: string): void }[] = [];
  const asked = new EventEmitter();
  const approve: Approver = (subject, _, signal) =>
    new Promise<any>((answer) => asked.emit("question", questions.push({ subject, signal, answer })));
  const allow = allowLoopback ? [{ host: "127.0.0.1", ports: [site.port] }] : [];
  const proxy = await startProxy({ allow, ...policy }, { approve });
  const question = async (index = 0) => {
    while (questions.length <= index) await once(asked, "question");
    return questions[index]!;
  };
  const hold = (host: string) => {
    const socket = proxy.dial();
    socket.write(`CONNECT ${host}:${site.port} HTTP/1.1\r\n\r\n`);
    return socket;
  };
  return { site, proxy, questions, question, hold, url: `https://new.test:${site.port}/` };
}

test("connections wait together on one question, with no lookup until it is answered", async () => {
  const { site, proxy, questions, question, hold, url } = await setUp();
  const answers = Promise.all([proxy.ask(url), proxy.ask(url)]);
  const leaving = hold("new.test");
  leaving.end();
  await proxy.event();
  expect([questions.length, proxy.lookups]).toEqual([1, []]);
  expect(await question()).toMatchObject({ subject: { kind: "host", host: "new.test", port: site.port } });
  (await question()).answer("once");
  expect((await answers).map(({ text }) => text)).toEqual(["hello", "hello"]);
  expect(await proxy.event(1)).toMatchObject({ allowed: true, reason: "approved (once)" });
  hold("new.test");
  await question(1);
});

test.each([
  ["deny", "approval was denied"],
  ["nobody", "nobody to ask"],
])("the answer %s refuses", async (answer, reason) => {
  const { proxy, question, url } = await setUp();
  const asked = proxy.ask(url);
  (await question()).answer(answer);
  expect(await asked).toMatchObject({ status: 403, text: expect.stringContaining(reason) });
  expect(proxy.lookups).toEqual([]);
});

test("an approval does not open a private address", async () => {
  const { proxy, question, url } = await setUp({}, false);
  const asked = proxy.ask(url);
  (await question()).answer("always");
  expect((await asked).text).toContain("loopback");
});

test("nobody is asked when unlisted hosts are denied", async () => {
  const { proxy, questions, url } = await setUp({ unlisted: "deny" });
  expect([(await proxy.ask(url)).status, questions]).toEqual([403, []]);
});

test("a question is withdrawn when its client leaves or the proxy closes, and only so many are open", async () => {
  const { proxy, questions, question, hold, url } = await setUp();
  const first = hold("first.test");
  const { signal } = await question();
  for (let index = 1; index < 8; index++) hold(`host${index}.test`);
  await question(7);
  expect((await proxy.ask(url)).text).toContain("8 other hosts already wait");
  first.destroy();
  await once(signal, "abort");
  await proxy.egress.close();
  expect(questions.map(({ signal }) => signal.aborted)).toEqual(Array(8).fill(true));
  expect(proxy.events.map(({ allowed }) => allowed)).toEqual(Array(9).fill(false));
});
