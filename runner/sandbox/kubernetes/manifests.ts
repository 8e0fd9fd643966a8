import type { V1Container, V1Pod, V1PodSpec, V1Volume, V1VolumeMount } from "@kubernetes/client-node";
import type { SandboxLimits } from "../../../protocol/settings.ts";
import { sandboxPaths } from "../../toolbox/operation.ts";
import { HOSTNAME, HOSTS, PASSWD, SANDBOX_USER, type User } from "../identity.ts";
import { CONTAINER } from "./exec.ts";
import { type GateOrders, gatePaths, gateScript, LAUNCH } from "./gate.ts";
import type { KubernetesSettings } from "./settings.ts";

export const RUNNER_LABEL = "drydock.runner";
const NETWORK_LABEL = "drydock.network";

/** The runner's own pod. */
export interface Owner {
  name: string;
  namespace: string;
  uid: string;
  address: string;
}

/** What a pod that holds a toolbox is made of, besides its image. */
export interface Furnishing {
  limits: SandboxLimits;
  user: User;
  /** Writable, and held in memory. */
  folders: string[];
  /** Only a sandbox has a workspace. */
  kind: "sandbox" | "service";
}

const SMALL = { cpus: 1, memory_mib: 128 };
const mebibytes = (count: number) => `${Math.floor(count)}Mi`;
const inMemory = (name: string, mib: number): V1Volume => ({
  name,
  emptyDir: { medium: "Memory", sizeLimit: mebibytes(mib) },
});

/** All that Kubernetes is told about a runner's pods. Each meets the `restricted` Pod Security Standard. */
export class Manifests {
  constructor(
    private readonly settings: KubernetesSettings,
    private readonly owner: Owner,
  ) {}

  /** It only dials the canary, from inside or outside the deny-all policy. */
  canaryCheck(open: boolean): V1Pod {
    return this.#pod(open, { containers: [this.#gate({ open }, SMALL)] });
  }

  /** It has a node pull an image and say which that is. The command does not exist, so nothing of the image runs. */
  lookUp(image: string, absentCommand: string): V1Pod {
    return this.#pod(false, { containers: [this.#container(CONTAINER, image, [absentCommand], SMALL)] });
  }

  furnished(image: string, { limits, user, folders, kind }: Furnishing): V1Pod {
    const furnish = { folders: folders.length, files: { hosts: HOSTS, passwd: PASSWD } };
    const gate = this.#gate({ open: false, furnish }, limits);
    gate.volumeMounts = Object.entries(gatePaths).map(([name, mountPath]) => ({ name, mountPath }));
    const volumes = [
      { name: "toolbox", emptyDir: {} },
      inMemory("scratch", limits.memory_mib / 2),
      inMemory("shm", limits.memory_mib / 8),
    ];
    const volumeMounts: V1VolumeMount[] = [
      { name: "toolbox", mountPath: sandboxPaths.toolbox, readOnly: true },
      { name: "toolbox", mountPath: "/etc/hosts", subPath: "hosts", readOnly: true },
      { name: "shm", mountPath: "/dev/shm" },
      ...folders.map((mountPath, index) => ({ name: "scratch", mountPath, subPath: String(index) })),
    ];
    if (kind === "sandbox") {
      // Past this the pod is evicted, so the toolbox, which only stops the command, must come first.
      volumes.push({ name: "volume", emptyDir: { sizeLimit: mebibytes(limits.disk_mib * 2) } });
      volumeMounts.push({ name: "volume", mountPath: sandboxPaths.volume });
    } else if (user.uid === SANDBOX_USER) {
      volumeMounts.push({ name: "toolbox", mountPath: "/etc/passwd", subPath: "passwd", readOnly: true });
    }
    const main = { ...this.#container(CONTAINER, image, [LAUNCH, "init"], limits), volumeMounts };
    // With cgroup v2, running out of memory kills the whole container. Its volumes outlast a restart.
    return this.#pod(false, { restartPolicy: "Always", initContainers: [gate], containers: [main], volumes }, user);
  }

  #gate(orders: Pick<GateOrders, "open" | "furnish">, limits: typeof SMALL): V1Container {
    const { toolbox_image, canary_port: port, isolation, isolation_seconds: seconds } = this.settings;
    const node = !orders.open && this.settings.own_node === "closed";
    const script = gateScript({ ...orders, node, canary: { host: this.owner.address, port }, seconds });
    const command = [LAUNCH, orders.open ? "policy" : isolation, `${sandboxPaths.toolbox}/bin/node`, "-e", script];
    return {
      ...this.#container("gate", toolbox_image, command, limits),
      // The launcher passes on no variable, so the kubelet writes this one into an argument.
      args: ["$(NODE_ADDRESS)"],
      env: [{ name: "NODE_ADDRESS", valueFrom: { fieldRef: { fieldPath: "status.hostIP" } } }],
      terminationMessagePolicy: "FallbackToLogsOnError",
    };
  }

  #container(name: string, image: string, command: string[], limits: typeof SMALL): V1Container {
    const requests = Object.entries(this.settings.requests).map(([resource, amount]) => [resource, String(amount)]);
    const wanted = { cpu: `${Math.round(limits.cpus * 1000)}m`, memory: mebibytes(limits.memory_mib) };
    return {
      name,
      image,
      // An id has no registry.
      imagePullPolicy: image.startsWith("sha256:") ? "Never" : this.settings.image_pull_policy,
      command,
      workingDir: "/",
      resources: { requests: limits === SMALL ? { cpu: "10m" } : Object.fromEntries(requests), limits: wanted },
      securityContext: {
        allowPrivilegeEscalation: false,
        capabilities: { drop: ["ALL"] },
        readOnlyRootFilesystem: true,
      },
    };
  }

  #pod(open: boolean, spec: V1PodSpec, user: User = { uid: SANDBOX_USER, gid: SANDBOX_USER }): V1Pod {
    const { settings, owner } = this;
    return {
      metadata: {
        labels: { ...settings.labels, [RUNNER_LABEL]: owner.uid, [NETWORK_LABEL]: open ? "open" : "closed" },
        annotations: settings.annotations,
        ownerReferences: [{ apiVersion: "v1", kind: "Pod", name: owner.name, uid: owner.uid }],
      },
      spec: {
        restartPolicy: "Never",
        ...spec,
        hostname: HOSTNAME,
        automountServiceAccountToken: false,
        enableServiceLinks: false,
        dnsPolicy: "None",
        dnsConfig: { nameservers: ["127.0.0.1"] },
        terminationGracePeriodSeconds: 1,
        securityContext: {
          runAsNonRoot: true,
          runAsUser: user.uid,
          runAsGroup: user.gid,
          seccompProfile: { type: "RuntimeDefault" },
        },
        imagePullSecrets: settings.image_pull_secrets.map((name) => ({ name })),
        runtimeClassName: settings.runtime_class_name,
        priorityClassName: settings.priority_class_name,
        nodeSelector: settings.node_selector,
        tolerations: settings.tolerations,
        affinity: settings.affinity,
      },
    };
  }
}
