import type { UiSettings } from "./settings.ts";

let chinese = false;

export function setLanguage(language: UiSettings["language"]): void {
  const { LC_ALL, LC_MESSAGES, LANG } = process.env;
  chinese = (language ?? (LC_ALL || LC_MESSAGES || LANG || Intl.DateTimeFormat().resolvedOptions().locale)).startsWith(
    "zh",
  );
}

/** Both languages are written where they are used, so that neither can be forgotten. */
export const t = (english: string, translated: string) => (chinese ? translated : english);
