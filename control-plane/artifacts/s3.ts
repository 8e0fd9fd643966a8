import { Readable } from "node:stream";
import {
  AbortMultipartUploadCommand,
  CreateBucketCommand,
  DeleteObjectCommand,
  GetObjectCommand,
  HeadBucketCommand,
  ListMultipartUploadsCommand,
  paginateListObjectsV2,
  S3Client,
  S3ServiceException,
} from "@aws-sdk/client-s3";
import { Upload } from "@aws-sdk/lib-storage";
import { DrydockError, messageOf } from "../../protocol/errors.ts";
import type { Blobs } from "./blobs.ts";

export interface S3Location {
  bucket: string;
  prefix?: string;
}

const named = (error: unknown, ...names: string[]) => error instanceof Error && names.includes(error.name);

/** An answer to HEAD has no body, so the SDK calls any refusal "UnknownError". */
function whyNoBucket(error: unknown): string {
  if (!(error instanceof S3ServiceException)) return messageOf(error);
  const status = error.$metadata.httpStatusCode;
  if (status === 403) return "403: the key is wrong, or lacks s3:ListBucket on the whole bucket";
  const region = error.$response?.headers["x-amz-bucket-region"];
  return region ? `${status}: it is in ${region}, which AWS_REGION must name` : `it answered ${status}`;
}

/** The endpoint, region and credentials come from the standard AWS_* variables. */
export async function openS3({ bucket: Bucket, prefix = "" }: S3Location): Promise<Blobs> {
  const ownEndpoint = Boolean(process.env.AWS_ENDPOINT_URL_S3 || process.env.AWS_ENDPOINT_URL);
  const client = new S3Client({
    forcePathStyle: ownEndpoint,
    // Other stores have no regions, but a signature must name one.
    ...(ownEndpoint && { region: process.env.AWS_REGION || "us-east-1" }),
    // Some stores reject the SDK's default, a checksum trailing the body. Uploads ask for one in a header.
    requestChecksumCalculation: "WHEN_REQUIRED",
    responseChecksumValidation: "WHEN_REQUIRED",
    requestHandler: {
      connectionTimeout: 5000,
      socketTimeout: 60_000,
      httpAgent: { maxSockets: 500 },
      httpsAgent: { maxSockets: 500 },
    },
  });
  const object = (key: string) => ({ Bucket, Key: prefix.replace(/[^/]$/, "$&/") + key });

  function refuse(cause: unknown, why = messageOf(cause)): never {
    if (cause instanceof DrydockError) throw cause;
    const message = `The control plane cannot use the S3 bucket ${Bucket} (${why}). Check the AWS_* settings and that the store is running.`;
    throw new DrydockError("unavailable", message, { cause });
  }

  await client
    .send(new HeadBucketCommand({ Bucket }))
    .catch((error) =>
      named(error, "NotFound") ? client.send(new CreateBucketCommand({ Bucket })) : refuse(error, whyNoBucket(error)),
    )
    .catch((error) => named(error, "BucketAlreadyOwnedByYou", "OperationAborted") || refuse(error));

  return {
    async put(key, chunks) {
      // Up to 5 MiB goes in one PUT, and more in parts of that size, each checked by the store.
      const params = {
        ...object(key),
        Body: Readable.from(chunks, { objectMode: false }),
        ChecksumAlgorithm: "SHA256" as const,
      };
      await new Upload({ client, params, queueSize: 2 }).done().catch(refuse);
    },
    get: (key) =>
      client.send(new GetObjectCommand(object(key))).then(
        ({ Body }) => (Body instanceof Readable ? Body : undefined),
        (error) => (named(error, "NoSuchKey") ? undefined : refuse(error)),
      ),
    async remove(key) {
      await client.send(new DeleteObjectCommand(object(key))).catch(refuse);
    },
    async *list(keyStart) {
      try {
        for await (const { Contents = [] } of paginateListObjectsV2(
          { client },
          { Bucket, Prefix: object(keyStart).Key },
        )) {
          for (const { Key, LastModified } of Contents) {
            if (Key && LastModified) yield { key: Key.slice(object("").Key.length), writtenAt: LastModified.getTime() };
          }
        }
      } catch (error) {
        refuse(error);
      }
    },
    async dropUnfinished(keyStart, before) {
      // The bucket's first thousand: MinIO takes a prefix here for a whole key.
      const { Uploads = [] } = await client.send(new ListMultipartUploadsCommand({ Bucket })).catch(refuse);
      const abandoned = Uploads.filter(
        ({ Key, Initiated }) => Key?.startsWith(object(keyStart).Key) && Initiated && Initiated.getTime() < before,
      );
      for (const { Key, UploadId } of abandoned) {
        await client
          .send(new AbortMultipartUploadCommand({ Bucket, Key, UploadId }))
          .catch((error) => named(error, "NoSuchUpload") || refuse(error));
      }
      return abandoned.length;
    },
    close: () => client.destroy(),
  };
}
