// Written by `vaultpipe connect` and removed by `vaultpipe disconnect`. Changes made here are not kept.
import { execFile } from "node:child_process";

const HOOKS = {};

// Resolves to what the hook printed. A hook that fails or hangs must never disturb a session.
function run(hook, input) {
  const [program, ...args] = HOOKS[hook];
  return new Promise((resolve) => {
    const child = execFile(program, args, { timeout: 10000 }, (error, output) => resolve(error ? "" : output));
    child.stdin?.on("error", () => {}).end(JSON.stringify(input));
  });
}

// The brief goes with every request to the model. One text a session keeps the provider's prompt cache warm.
function briefs(cwd) {
  const known = new Map();
  return (session) => {
    if (!known.has(session)) known.set(session, run("session-start", { session_id: session, cwd }));
    if (known.size > 100) known.delete(known.keys().next().value);
    return known.get(session);
  };
}

async function remember(cwd, session, reply) {
  if (/<remember/i.test(reply)) await run("stop", { session_id: session, cwd, last_assistant_message: reply });
}

// opencode 1
async function server({ client, directory }) {
  const brief = briefs(directory);
  return {
    "experimental.chat.system.transform": async (input, output) => {
      const text = await brief(input?.sessionID);
      if (text) output.system.push(text);
    },
    event: async ({ event }) => {
      if (event.type !== "session.idle") return;
      const id = event.properties.sessionID;
      const messages = (await client.session.messages({ path: { id } }).catch(() => null))?.data ?? [];
      const turn = messages.slice(messages.findLastIndex(({ info }) => info.role === "user") + 1);
      const parts = turn.filter(({ info }) => info.summary !== true).flatMap((message) => message.parts);
      for (const part of parts) if (part.type === "text") await remember(directory, id, part.text);
    },
  };
}

// opencode 2
async function setup(ctx) {
  const cwd = ctx.location.directory;
  const brief = briefs(cwd);
  await ctx.session.hook("context", async (request) => {
    const text = await brief(request.sessionID);
    if (text) request.system.push({ type: "text", text });
  });
  (async () => {
    for await (const event of ctx.event.subscribe()) {
      if (event.type === "session.text.ended") await remember(cwd, event.data.sessionID, event.data.text);
    }
  })().catch(() => {});
}

export default { id: "vaultpipe", server, setup };
