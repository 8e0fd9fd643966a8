import type { Job } from "../../protocol/jobs.ts";
import { contextOf, settingsOf } from "../../protocol/models/facts.ts";
import { entryFor } from "../../protocol/models/names.ts";
import { missingEndpoint } from "../../protocol/models/presets.ts";
import type { ModelEndpoint } from "../../protocol/settings.ts";
import { Budget, type BudgetParts } from "../agent/budget.ts";
import { RunEnded } from "../agent/run-ended.ts";
import { measured } from "../metrics.ts";
import { connectModel } from "./connect.ts";
import { connectEmbedder } from "./embeddings.ts";
import { ModelError } from "./errors.ts";
import { withFallback } from "./fallback.ts";
import type { Embedder, SizedModel } from "./model.ts";
import { isOllama, refusingOverflow } from "./ollama.ts";

export interface ModelParts extends BudgetParts {
  job: Pick<Job, "session_id" | "budgeted" | "model" | "models">;
  /** By provider, with their keys. */
  endpoints: Record<string, ModelEndpoint>;
}

/** The models of one job. Every call is held to the job's budgets, at the price of the model that answers it. */
export class JobModels {
  private readonly budget: Budget;
  private ownModel: SizedModel | undefined;

  constructor(private readonly parts: ModelParts) {
    this.budget = new Budget(parts);
  }

  /** The job's own model, with the fallback behind it. A reply is counted when logged as an `assistant_message`. */
  main(): SizedModel {
    const { model, models } = this.parts.job;
    const { fallback_model: fallback = model } = models;
    this.ownModel ??= fallback === model ? this.named(model) : withFallback(this.named(model), this.named(fallback));
    return this.ownModel;
  }

  /** As with `main`, the caller logs each reply as an `assistant_message`. */
  named(name: string): SizedModel {
    const { model: own, models, session_id } = this.parts.job;
    const endpoint = this.endpointOf(name);
    const known = { ...models, providers: this.parts.endpoints };
    const settings = settingsOf(known, name);
    const model = name === own ? undefined : name;
    const maxOutputTokens = settings.max_output_tokens ?? endpoint.max_output_tokens;
    const held = this.budget.hold(
      connectModel({ name, endpoint, settings, cacheKey: session_id }),
      model,
      maxOutputTokens,
    );
    const countWithheld = (error: unknown) => {
      const usage = error instanceof ModelError && error.usage;
      if (usage) this.parts.log.emit({ type: "model_used", model: name, purpose: "withheld", usage });
      throw error;
    };
    const sized: SizedModel = {
      name,
      contextTokens: contextOf(known, name),
      maxOutputTokens,
      respond: (request) =>
        measured("model_request", () => held.respond(request)).then((reply) => ({ ...reply, model }), countWithheld),
    };
    return isOllama(name, endpoint) ? refusingOverflow(sized, endpoint) : sized;
  }

  /** For work outside the conversation: the small model, else the main one. It logs its own use, as `model_used`. */
  small(purpose: string, name = this.parts.job.models.small_model): SizedModel {
    const { job, log } = this.parts;
    const model = name ? this.named(name) : this.main();
    return {
      ...model,
      async respond(request) {
        const reply = await model.respond(request);
        log.emit({ type: "model_used", model: reply.model ?? job.model, purpose, usage: reply.usage });
        return reply;
      },
    };
  }

  /** Undefined unless an embedding model is configured. It logs its own use. */
  embedder(): Embedder | undefined {
    const { job, log } = this.parts;
    const name = job.models.embedding_model;
    if (!name) return undefined;
    return connectEmbedder({
      name,
      endpoint: this.endpointOf(name),
      aroundAttempt: (input_tokens, signal, send) =>
        this.budget.attempt(() => ({ model: name, input_tokens, output_tokens: 1 }), signal, send),
      onUsage: (usage) => log.emit({ type: "model_used", model: name, purpose: "embedding", usage }),
    });
  }

  private endpointOf(name: string): ModelEndpoint {
    const endpoint = entryFor(this.parts.endpoints, name);
    if (!endpoint) throw new RunEnded("model_error", missingEndpoint(name));
    const { api_key, api_key_secret: key } = endpoint;
    if (api_key || !key) return endpoint;
    throw new RunEnded(
      "secret_error",
      `The provider of ${name} names the key ${key}, which is not set. Its operator sets it with: agent secrets set ${key} --model-key`,
    );
  }
}
