import type { RunnerEvent } from "../../protocol/events.ts";
import type { Redactor } from "../../protocol/redaction/redactor.ts";

/** Takes secrets out of a job's events, even one that is split between two deltas. */
export class EventRedactor {
  private readonly streams = new Map<string, ReturnType<Redactor["deltas"]>>();

  constructor(private readonly redactor: Redactor) {}

  redact(event: RunnerEvent): RunnerEvent {
    switch (event.type) {
      case "text_delta":
      case "reasoning_delta":
        return { ...event, text: this.stream(event.type).push(event.text) };
      case "tool_output":
        return { ...event, text: this.stream(`call ${event.call_id}`).push(event.text) };
      // What a stream still holds back arrives in the event that ends it.
      case "assistant_message":
      case "model_retry":
        this.streams.delete("text_delta");
        this.streams.delete("reasoning_delta");
        break;
      case "tool_result":
        this.streams.delete(`call ${event.call_id}`);
        break;
    }
    return JSON.parse(JSON.stringify(event), (key, value) => {
      // A provider chooses these names as well as their values.
      if (key === "opaque") return this.redactAll(value);
      return typeof value === "string" && !STRUCTURAL.has(key) ? this.redactor.text(value) : value;
    });
  }

  private redactAll(value: unknown): unknown {
    if (typeof value === "string") return this.redactor.text(value);
    if (Array.isArray(value)) return value.map((item) => this.redactAll(item));
    if (typeof value !== "object" || !value) return value;
    return Object.fromEntries(
      Object.entries(value).map(([key, item]) => [this.redactor.text(key), this.redactAll(item)]),
    );
  }

  private stream(name: string) {
    const stream = this.streams.get(name) ?? this.redactor.deltas();
    this.streams.set(name, stream);
    return stream;
  }
}

/** A key such as "finished" must not be able to break an event's shape. */
const STRUCTURAL = new Set(["type", "kind", "status", "outcome", "sha256", "media_type", "base64"]);
