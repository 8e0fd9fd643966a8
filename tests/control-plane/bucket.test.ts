import type { AddressInfo } from "node:net";
import { afterEach, expect, test, vi } from "vitest";
import { openS3 } from "../../control-plane/artifacts/s3.ts";
import { serve } from "../images/fixtures.ts";

afterEach(() => vi.unstubAllEnvs());

test.each([
  [301, { "x-amz-bucket-region": "eu-west-1" }, "it is in eu-west-1, which AWS_REGION must name"],
  [403, { "x-amz-bucket-region": "eu-west-1" }, "lacks s3:ListBucket"],
  [400, {}, "it answered 400"],
])("a bucket that answers %i with no body is explained", async (status, headers, words) => {
  const store = await serve((_, response) => response.writeHead(status, headers).end());
  vi.stubEnv("AWS_ENDPOINT_URL_S3", `http://127.0.0.1:${(store.address() as AddressInfo).port}`);
  vi.stubEnv("AWS_PROFILE", undefined);
  vi.stubEnv("AWS_ACCESS_KEY_ID", "key");
  vi.stubEnv("AWS_SECRET_ACCESS_KEY", "secret");
  await expect(openS3({ bucket: "artifacts" })).rejects.toThrow(words);
});
