import { digestOf } from "../../protocol/sha256.ts";
import { type GitHub, unless } from "./client.ts";
import { markerOf } from "./comments.ts";
import { describeCommit, firstAfter, makeCommit, replaceTip, tipOf } from "./commits.ts";
import { plainLine } from "./markdown.ts";
import { type Delivery, Obstacle, type Offer } from "./offer.ts";
import { blamingWorkflows, type PatchedTree, patchTree } from "./tree.ts";

const BRANCH_PREFIX = "drydock/";
const UNVERIFIED_LABEL = "drydock: unverified";

/** Opens the pull request for the offer's key into `into`, or brings it up to date. */
export async function openPullRequest(github: GitHub, offer: Offer, into: string): Promise<Delivery> {
  const { repository, base, verified } = offer;
  const branch = `${BRANCH_PREFIX}${digestOf([into, offer.key]).slice(0, 12)}`;
  const as = verified ? "pull_request" : "draft";
  const tree = await patchTree(github, repository, base, offer.patch);
  const marker = markerOf([base, tree.id]);

  const pulls = [];
  const filter = { ...repository, head: `${repository.owner}:${branch}`, state: "all" as const };
  const listed = github.items((paging) => github.request("GET /repos/{owner}/{repo}/pulls", { ...filter, ...paging }));
  for await (const pull of listed) pulls.push(pull);
  const open = pulls.find(({ state }) => state === "open");
  const settled = !open && pulls.find(({ body }) => body?.startsWith(marker.trim()));
  if (settled) {
    const note = `This very change was already ${settled.merged_at ? "merged" : "closed"}, so it is not offered again.`;
    return { as, url: settled.html_url, number: settled.number, note };
  }
  if (open && !verified && !open.draft) {
    throw new Obstacle("Unverified work does not replace a pull request that is ready for review.", open.number);
  }

  const note = await noteMovement(github, offer, into);
  const commit = await placeBranch(github, offer, tree, branch, open?.number);
  const text = { title: plainLine(offer.title), body: `${marker}${note ? `> ${note}\n\n` : ""}${offer.body}` };
  const { data: pull } = open
    ? await github.request("PATCH /repos/{owner}/{repo}/pulls/{pull_number}", {
        ...repository,
        ...text,
        pull_number: open.number,
      })
    : await github.request("POST /repos/{owner}/{repo}/pulls", {
        ...repository,
        ...text,
        head: branch,
        base: into,
        draft: !verified,
      });

  const issue = { ...repository, issue_number: pull.number };
  const labels = "/repos/{owner}/{repo}/issues/{issue_number}/labels";
  if (!verified) {
    await github.request(`POST ${labels}`, { ...issue, labels: [UNVERIFIED_LABEL] });
  } else if (pull.labels.some(({ name }) => name === UNVERIFIED_LABEL)) {
    await github.request(`DELETE ${labels}/{name}`, { ...issue, name: UNVERIFIED_LABEL }).catch(unless(404));
  }
  return { as: pull.draft ? "draft" : as, url: pull.html_url, number: pull.number, branch, commit, note };
}

/** After a force push, a pull request from the old commit would bring back what was dropped. */
async function noteMovement(github: GitHub, { repository, base }: Offer, into: string): Promise<string | undefined> {
  const tip = await tipOf(github, repository, into);
  if (tip === base) return undefined;
  if (!tip || !(await firstAfter(github, repository, base, tip))) {
    throw new Obstacle(`The branch no longer holds ${base}, which the patch was made on.`);
  }
  return `The base branch has moved on to ${tip}. This change was made on ${base}, and has not been run on the newer commits.`;
}

async function placeBranch(github: GitHub, offer: Offer, tree: PatchedTree, branch: string, pull: number | undefined) {
  const { repository, base } = offer;
  const id = await tipOf(github, repository, branch);
  const tip = id === undefined ? undefined : await describeCommit(github, repository, id);
  if (tip?.tree === tree.id && tip.parent === base) return tip.id;
  const pushedTo = () =>
    new Obstacle(`Somebody has pushed to ${branch}, so it is left alone. Delete it to get a new one.`, pull);
  if (tip && !tip.own) throw pushedTo();
  // An old run that is repeated must not take the place of a newer one's work.
  if (tip?.parent && tip.parent !== base && (await firstAfter(github, repository, base, tip.parent))) {
    throw new Obstacle(`${branch} already builds on a newer commit.`, pull);
  }
  const sha = await makeCommit(github, repository, offer, tree);
  const placing = tip
    ? replaceTip(github, repository, branch, tip.id, sha)
    : github.request("POST /repos/{owner}/{repo}/git/refs", { ...repository, ref: `refs/heads/${branch}`, sha });
  if (await placing.catch(blamingWorkflows(tree))) return sha;
  throw pushedTo();
}
