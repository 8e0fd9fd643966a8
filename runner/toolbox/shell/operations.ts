export const shellOperations = {};
