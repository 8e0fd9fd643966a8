import { createHash, randomBytes } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:net";
import { duplexPair } from "node:stream";
import { text } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { EgressPolicy } from "../../protocol/policy.ts";
import { Services } from "../../protocol/services.ts";
import { openEgress } from "../../runner/egress/egress.ts";
import { listen } from "../egress/harness.ts";
import { testSandbox } from "../support/sandbox.ts";
import { answer, bash, ofType, ownMachine, script } from "../support/scenario.ts";

test("a runner dials a port of its sandbox", async () => {
  const { sandbox, sh, close } = await testSandbox();
  onTestFinished(close);
  await expect(text(await sandbox.dial(4000))).rejects.toThrow("aborted");

  const hasher = `net.createServer({ allowHalfOpen: true }, (s) => s.pipe(crypto.createHash("sha256").setEncoding("hex")).pipe(s))`;
  await sh(`mkfifo /tmp/up; node -e '${hasher}.listen(4000, () => console.log())' > /tmp/up & read < /tmp/up`);
  const sent = randomBytes(3 << 20);
  const connection = await sandbox.dial(4000);
  expect(await text(connection.end(sent))).toBe(createHash("sha256").update(sent).digest("hex"));
});

/** It speaks first, as MySQL does. */
const greeter = () =>
  listen(
    createServer((socket) => {
      socket.write("hello\n");
      socket.once("data", (name) => socket.end(`bye ${name}`));
    }),
  );

test("a forward carries a client that knows no proxy, and only an operator grants one", async () => {
  const port = await greeter();
  const talk = (port: number) => bash(`exec 3<>/dev/tcp/127.0.0.1/${port} && read a <&3 && echo $a >&3 && cat <&3`);
  const model = await script(talk(3306), talk(3307), answer());
  const machine = ownMachine(model.env);
  const policy = (listen: number) => ({ egress: { forwards: [{ name: "staging", listen, host: "127.0.0.1", port }] } });
  machine.configure({ policy: policy(3306) });
  const cwd = machine.project({ ".agent/config.yaml": JSON.stringify({ policy: policy(3307) }) });
  const { events } = await machine.run(["exec", "--auto", "--json", "Go."], { cwd });
  expect(model.toolResults()).toEqual([expect.stringMatching(/^bye hello/), expect.stringContaining("refused")]);
  expect(model.requests[0].messages[0].content).toContain("127.0.0.1:3306: the forward staging");
  expect(ofType(events, "egress")).toMatchObject([
    {
      host: "127.0.0.1",
      port,
      allowed: true,
      reason: "allowed by the forward staging",
      bytes_sent: 6,
      bytes_received: 16,
    },
  ]);
});

async function forwarding(host: string, port: number, deny: object[]) {
  const events: any[] = [];
  const egress = await openEgress({
    policy: EgressPolicy.parse({ deny, forwards: [{ name: "db", listen: 1, host, port }] }),
    secrets: {},
    approve: async () => "nobody",
    emit: (event) => events.push(event),
    resolve: async () => ["127.0.0.1"],
  });
  const [, theirs] = duplexPair();
  egress.listeners.get(1)!(theirs);
  await once(theirs, "close");
  await egress.close();
  return { events, told: egress.takeRefusals() };
}

test.each([
  [{ host: "db.test" }, /denied by the deny rule/],
  [{ host: "127.0.0.0/8" }, /127.0.0.1 is denied by/],
  [{ host: "db.test", methods: ["POST"] }, /a forward cannot check/],
])("the deny rule %j wins over a forward", async (rule, reason) => {
  const { events, told } = await forwarding("db.test", await greeter(), [rule]);
  expect(events).toMatchObject([{ allowed: false, reason: expect.stringMatching(reason), bytes_received: 0 }]);
  expect(told).toEqual([expect.stringMatching(reason)]);
});

test("the model is told when a forward's server is down", async () => {
  const server = createServer();
  const port = await listen(server);
  await once(server.close(), "close");
  expect((await forwarding("db.test", port, [])).told).toEqual([expect.stringMatching(/forward db.*ECONNREFUSED/)]);
});

test("a forward names one host", async () => {
  await expect(forwarding("*.test", 1, [])).rejects.toThrow("Name one host or address");
});

const service = { image: "app", ports: [1] };
test.each([
  Object.fromEntries([..."abcdefghi"].map((name) => [name, service])),
  { "a b": service },
  { a: { ...service, ports: [] } },
  { a: { ...service, privileged: true } },
  { a: { ...service, writable: ["/var/../.drydock"] } },
  { a: { ...service, env: { "A=B": "c" } } },
])("bad settings are refused: %#", (services) => {
  expect(Services.safeParse({ a: service }).success).toBe(true);
  expect(Services.safeParse(services).success).toBe(false);
});
