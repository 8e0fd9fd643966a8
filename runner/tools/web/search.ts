import { DomUtils, parseDocument } from "htmlparser2";
import { z } from "zod";
import { oneLine } from "../../../protocol/shorten.ts";
import type { SearchProvider } from "../../../protocol/web-search.ts";
import type { ToolContext, ToolOutput } from "../tool.ts";
import { webLimits } from "./limits.ts";
import { send, type WebContext } from "./request.ts";

interface Asked {
  query: string;
  count: number;
}

interface Service {
  /** Absent for one that people host themselves, which needs no key. */
  address?: string;
  path: string;
  request(
    asked: Asked,
    key: string,
  ): { query?: Record<string, string>; headers?: Record<string, string>; body?: string };
  results: z.ZodType<{ title: string; url: string; content: string }[]>;
}

const text = z
  .string()
  .nullish()
  .transform((given) => given ?? "");
const markup = text.transform((given) =>
  DomUtils.textContent(parseDocument(given.slice(0, 4 * webLimits.excerptCharacters))),
);
const plainResults = z
  .object({ results: z.array(z.object({ title: text, url: text, content: text })) })
  .transform(({ results }) => results);

const services: Record<SearchProvider["provider"], Service> = {
  tavily: {
    address: "https://api.tavily.com",
    path: "search",
    request: ({ query, count }, key) => ({
      headers: { authorization: `Bearer ${key}`, "content-type": "application/json" },
      body: JSON.stringify({ query, max_results: count }),
    }),
    results: plainResults,
  },
  brave: {
    address: "https://api.search.brave.com",
    path: "res/v1/web/search",
    request: ({ query, count }, key) => ({
      query: { q: query, count: String(count), text_decorations: "false" },
      headers: { "x-subscription-token": key },
    }),
    // With no result there is no `web`.
    results: z
      .object({
        web: z.object({ results: z.array(z.object({ title: markup, url: text, description: markup })) }).nullish(),
      })
      .transform(({ web }) =>
        (web?.results ?? []).map(({ description, ...rest }) => ({ ...rest, content: description })),
      ),
  },
  searxng: { path: "search", request: ({ query }) => ({ query: { q: query, format: "json" } }), results: plainResults },
};

const WHERE = "For a remote session, that is up to the server's operator.";

/** A service's own words are left out, since they may quote the key. */
function adviceFor(provider: SearchProvider["provider"], status: number): string {
  if (provider === "searxng" && status === 403) return "Add json to search.formats in its settings.yml.";
  if (provider === "brave" && status === 422) return `Use at most 50 words, or else check the key. ${WHERE}`;
  if (status === 429) return "Its rate limit or quota is used up. Try again later.";
  return status >= 500 ? "Try again later." : `Check the key, its plan and web_search.base_url. ${WHERE}`;
}

function parsed(body: Buffer, { results }: Service) {
  try {
    return results.parse(JSON.parse(body.toString()));
  } catch {
    throw new Error(`The search service's answer cannot be read. Check web_search in the config. ${WHERE}`);
  }
}

export async function search(
  asked: Asked,
  context: WebContext & { job: Pick<ToolContext["job"], "web_search"> },
): Promise<ToolOutput> {
  const { web_search: chosen } = context.job;
  const base = chosen && (chosen.base_url ?? services[chosen.provider].address);
  if (!chosen || !base) {
    throw new Error(
      `web_search has no provider. Tell the user to set web_search.provider in config.yaml: tavily or brave with a key, or searxng with a base_url. ${WHERE} A session on a fork's pull request never has one.`,
    );
  }
  const { provider, api_key = "" } = chosen;
  const service = services[provider];
  if (service.address && !api_key) {
    throw new Error(
      `web_search has no key. Tell the user to set ${provider.toUpperCase()}_API_KEY, or the variable that web_search.api_key_env names. ${WHERE}`,
    );
  }
  const { query, headers, body } = service.request(asked, api_key);
  const url = new URL(service.path, base.replace(/\/?$/, "/"));
  url.search = new URLSearchParams(query).toString();
  const answer = await send(
    { url, headers: { accept: "application/json", ...headers }, body, isService: true },
    context,
  );
  if (answer.status !== 200)
    throw new Error(`${provider} answered ${answer.status}. ${adviceFor(provider, answer.status)}`);
  const line = (given: string) => oneLine(given.slice(0, webLimits.excerptCharacters));
  const listed = parsed(answer.body, service)
    .filter((result) => /^https?:\/\/\S{1,2000}$/.test(result.url))
    .slice(0, asked.count)
    .map(({ title, url, content }, index) => `${index + 1}. ${line(title)}\n   ${url}\n   ${line(content)}`.trimEnd());
  return { output: listed.join("\n") || "Nothing was found. Try other words." };
}
