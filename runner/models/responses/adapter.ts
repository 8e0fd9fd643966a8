import type { Adapter } from "../adapter.ts";
import { moreFields } from "../encoding.ts";
import { readEvents } from "../events.ts";
import { openaiPoster } from "../openai-client.ts";
import { ResponsesReply } from "./reply.ts";
import { encodeRequest } from "./request.ts";

/** OpenAI's Responses, with nothing stored at the provider: the log is the only state, so any runner can go on. */
export const responses: Adapter = (target) => {
  const { model, endpoint, settings, cacheKey, reasons = !/^gpt-[34]/.test(model), summarises = true } = target;
  const post = openaiPoster(endpoint);
  const { temperature, reasoning_effort: effort } = settings;
  const fixed = {
    store: false,
    include: reasons ? ["reasoning.encrypted_content"] : undefined,
    prompt_cache_key: cacheKey,
    reasoning: effort && { effort, summary: summarises ? "auto" : undefined },
    temperature,
  };
  return async (request, max_output_tokens) => {
    const { body, estimatedTokens } = encodeRequest(model, request, moreFields({ ...fixed, max_output_tokens }));
    const reply = new ResponsesReply(request.onEvent);
    await post("/responses", body, request.signal, (response) =>
      readEvents(response, request.signal, (event) => reply.add(event)),
    );
    return reply.finish(estimatedTokens);
  };
};
