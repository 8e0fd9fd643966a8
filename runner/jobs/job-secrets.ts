import { type Job, secretsOf } from "../../protocol/jobs.ts";
import { modelKeySecret } from "../../protocol/redaction/forms.ts";
import { createRedactor, type Redactor } from "../../protocol/redaction/redactor.ts";
import type { ModelEndpoint } from "../../protocol/settings.ts";
import type { Lease } from "./lease.ts";

/** What a job must never let out, and the redactor of it. Lease it before anything is emitted. */
export class JobSecrets implements Redactor {
  /** For the proxy. The model's key is never among them. */
  credentials: Record<string, string> = {};
  private redactor: Redactor | undefined;

  constructor(
    private readonly job: Job,
    public endpoint: ModelEndpoint | undefined,
  ) {}

  async lease({ client }: Lease, signal: AbortSignal): Promise<void> {
    const named = secretsOf(this.job);
    if (named.secrets.length === 0 && !named.model_key) return;
    const call = { session: this.job.session_id, signal };
    const { secrets, model_key } = await client.call("POST /v1/jobs/{session}/secrets", call);
    this.credentials = secrets;
    if (this.endpoint && model_key) this.endpoint = { ...this.endpoint, api_key: model_key };
    this.redactor = undefined;
  }

  text = (text: string) => this.current().text(text);
  bytes = () => this.current().bytes();
  deltas = () => this.current().deltas();

  private current(): Redactor {
    this.redactor ??= createRedactor([...Object.entries(this.credentials), modelKeySecret(this.endpoint?.api_key)]);
    return this.redactor;
  }
}
