/** A secret belongs to a project, or to this scope, which no project's name can spell. */
export const MODEL_KEYS = ":models";
