import { execFileSync } from "node:child_process";
import { beforeAll, describe, expect, type TestContext, test } from "vitest";
import { databaseImage } from "../services/database-image.ts";
import { NODE_ADDRESS, PAUSE_IMAGE } from "../support/kubernetes.ts";
import { openIn } from "../support/sandbox.ts";
import { inNamespace, kubernetesSandboxes, prepareNamespace, type RunnerOptions, tagOf } from "./runners.ts";

beforeAll(prepareNamespace);

async function runner({ onTestFinished }: TestContext, options?: RunnerOptions) {
  const made = await kubernetesSandboxes(options);
  onTestFinished(made.dispose);
  return made;
}

/** A command that prints how dialling a port ended. */
const dial = (host: string, port: number) =>
  `node -e 'net.connect({ host: "${host}", port: ${port}, timeout: 1000 })
    .on("connect", () => { console.log("reached"); process.exit(); })
    .on("timeout", () => { console.log("unreachable"); process.exit(); })
    .on("error", () => console.log("unreachable"))'`;

describe.concurrent("isolation", () => {
  test("an open network is refused, and no image is started in it", async (context) => {
    const { sandboxes, pods } = await runner(context, { open: true, settings: { isolation_seconds: 1 } });
    const refusal = /on the node node still reached the runner's port \d+ after 1 s.*deny-all NetworkPolicy/;
    await Promise.all([sandboxes.check(), openIn(sandboxes)].map((each) => expect(each).rejects.toThrow(refusal)));
    expect(await pods()).toEqual([]);
  });

  test.for([
    ["a pod that reaches only its own node is refused", "closed", /still reached its own node, node, after 1 s/],
    ["a canary that nobody can reach proves nothing", "open", /control pod .* could not reach the runner's port/],
  ] as const)("%s", async ([, own_node, refusal], context) => {
    const { sandboxes, settings } = await runner(context, { open: true, settings: { isolation_seconds: 1, own_node } });
    const firewall = (action: string) =>
      void execFileSync("iptables", [
        "-w",
        action,
        "INPUT",
        "-p",
        "tcp",
        `--dport=${settings.canary_port}`,
        "-j",
        "DROP",
      ]);
    firewall("--insert");
    context.onTestFinished(() => firewall("--delete"));
    await expect(sandboxes.check()).rejects.toThrow(refusal);
  });

  test("a closed network is accepted, and each later pod is held to it again", async (context) => {
    const { sandboxes, settings, reopen } = await runner(context);
    const [{ sh }] = await Promise.all([openIn(sandboxes), sandboxes.check()]);
    const canary = dial(NODE_ADDRESS, settings.canary_port);
    expect(await sh(canary)).toBe("unreachable\n");
    await reopen();
    settings.isolation_seconds = 1;
    expect(await sh(canary)).toBe("reached\n");
    await expect(openIn(sandboxes)).rejects.toThrow("its network is open");
    await expect(sandboxes.check()).rejects.toThrow("its network is open");
  });

  test("the filter closes a network that no policy does, and leaves loopback", async (context) => {
    const made = await runner(context, { open: true, settings: { isolation: "filter" } });
    const onProxyConnection = (connection: any) => connection.end("from the runner\n");
    const [{ sh }] = await Promise.all([openIn(made.sandboxes, { onProxyConnection }), made.sandboxes.check()]);
    const canary = dial(NODE_ADDRESS, made.settings.canary_port);
    expect(await sh(canary)).toBe("unreachable\n");
    const [{ metadata }] = await made.pods();
    const unfiltered = ["exec", metadata.name, "-c", "sandbox", "--", "sh", "-c", `/.drydock/bin/${canary}`];
    expect(await inNamespace(...unfiltered)).toBe("reached\n");

    expect(await sh("nc localhost 3128 </dev/null")).toBe("from the runner\n");
    expect(await sh("echo served >/tmp/index.html; httpd -p 8080 -h /tmp; wget -qO- http://localhost:8080")).toBe(
      "served\n",
    );
    const refusalOf = (opening: string) => sh(`node -e '${opening}.on("error", ({ code }) => console.log(code))'`);
    expect(await refusalOf('dgram.createSocket("udp4").bind(0, "127.0.0.1")')).toBe("EPROTONOSUPPORT\n");
    expect(await refusalOf('net.createServer().listen(0, "::1")')).toBe("EAFNOSUPPORT\n");

    const untrusted = made.sandboxes.resolveImage(PAUSE_IMAGE, () => {}, context.signal, { untrusted: true });
    await expect(untrusted).rejects.toThrow(/only trusted images run.*policy.images/);

    // The processes that no filter confines are closed to commands.
    const launcher = "$(cut -d' ' -f4 /proc/$PPID/stat)";
    for (const path of ["/proc/1/environ", `/proc/${launcher}/environ`, "/.drydock/launch"])
      await expect(sh(`cat ${path}`)).rejects.toThrow("Permission denied");
    await expect(sh("kill -KILL $PPID; sleep 600")).rejects.toThrow("was killed");
    expect(await sh(canary)).toBe("unreachable\n");
  });

  test("under the filter a socket stays on loopback, and none is made another way", async (context) => {
    const { sandboxes } = await runner(context, { open: true, settings: { isolation: "filter" } });
    const { sh } = await openIn(sandboxes, { image: await tagOf(await databaseImage()) });
    const seccomp = process.arch === "x64" ? 317 : 277;
    const program = `
      use Socket;
      my ($SO_BINDTODEVICE, $io_uring_setup, $NEW_LISTENER) = (25, 425, 8);
      socket(my $tcp, AF_INET, SOCK_STREAM, 0);
      print unpack("Z*", getsockopt($tcp, SOL_SOCKET, $SO_BINDTODEVICE)), "\\n";
      setsockopt($tcp, SOL_SOCKET, $SO_BINDTODEVICE, $_) or print "$!\\n" for "eth0", "";
      syscall($io_uring_setup, 0, 0); print "$!\\n";
      syscall(${seccomp}, 1, $NEW_LISTENER, 0); print "$!\\n";`;
    const denied = "Operation not permitted\n";
    expect(await sh(`perl -e '${program}'`)).toBe(`lo\n${denied}${denied}Function not implemented\n${denied}`);
  });
});
