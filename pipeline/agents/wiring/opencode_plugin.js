// Written by `vaultpipe connect` and removed by `vaultpipe disconnect`. Changes made here are not kept.
import { execFile } from "node:child_process";
import { resolve } from "node:path";

const HOOKS = {};
const INSTRUCTIONS = "";

const WRITES = ["write", "edit", "apply_patch", "patch"];
const READS = ["read", "grep"];
const PATCHED = /^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)$/gm;
const MOST_SESSIONS = 100;

// Resolves to what the hook printed. A hook that fails or hangs must never disturb a session.
function run(hook, input) {
  const [program, ...args] = HOOKS[hook];
  return new Promise((done) => {
    const child = execFile(program, args, { timeout: 10000 }, (error, output) => done(error ? "" : output.trim()));
    child.stdin?.on("error", () => {}).end(JSON.stringify(input));
  }).catch(() => "");
}

// A turn is gathered as it happens: `opencode run` exits too soon to be asked for its messages afterwards.
class Session {
  recalled = [];
  replies = [];
  files = new Set();

  constructor(id, cwd) {
    this.call = (hook, fields) => run(hook, { session_id: id, cwd, ...fields });
    this.cwd = cwd;
  }

  // It goes with every request. One text until the next compaction keeps the provider's prompt cache warm.
  brief() {
    return (this.briefed ??= this.call("session-start"));
  }

  compacted() {
    this.briefed = undefined;
    this.recalled = [];
  }

  // The instructions may be there already, from AGENTS.md or from Claude Code's file.
  async additions(system) {
    const instructed = system.some((text) => text.includes(INSTRUCTIONS.split("\n")[2]));
    return [instructed ? "" : INSTRUCTIONS, await this.brief(), ...this.recalled].filter(Boolean);
  }

  async asked(prompt) {
    if (this.parent || !prompt) return "";
    this.prompt = prompt;
    await this.brief(); // First, so that recall leaves out what the brief has.
    return this.call("prompt", { prompt });
  }

  async guard(tool, args) {
    if (!WRITES.includes(tool) && !READS.includes(tool)) return;
    const refusal = await this.call("guard", { tool_name: tool, tool_input: args });
    if (refusal) throw new Error(refusal);
  }

  used(tool, args) {
    if (this.parent) return this.parent.used(tool, args);
    if (!WRITES.includes(tool)) return;
    const patched = [...String(args?.patchText).matchAll(PATCHED)].map((found) => found[1].trim());
    for (const path of [args?.filePath ?? args?.path, ...patched]) if (path) this.files.add(resolve(this.cwd, path));
  }

  // Resolves once every turn so far is saved, in order.
  ended() {
    const turn = { prompt: this.prompt ?? "", replies: this.replies, files: [...this.files] };
    [this.replies, this.files] = [[], new Set()];
    if (this.parent || !(turn.replies.length || turn.files.length)) return this.saved;
    const save = () => this.call("stop", { ...turn, last_assistant_message: turn.replies.at(-1) ?? "" });
    return (this.saved = this.saved ? this.saved.then(save) : save());
  }
}

function sessions(cwd) {
  const known = new Map();
  const of = (id) => {
    const session = known.get(id) ?? new Session(id, cwd);
    known.delete(id);
    known.set(id, session);
    if (known.size > MOST_SESSIONS) known.delete(known.keys().next().value);
    return session;
  };
  const close = async () => void (await Promise.all([...known.values()].map((session) => session.ended())));
  return [of, close];
}

// opencode 1
async function server({ directory }) {
  const [of, dispose] = sessions(directory);
  return {
    dispose,
    "experimental.chat.system.transform": async ({ sessionID }, { system }) => {
      system.push(...(await of(sessionID).additions(system)));
    },
    "chat.message": async ({ sessionID }, { message, parts }) => {
      const typed = parts.filter((part) => part.type === "text" && !part.synthetic && !part.ignored);
      const text = await of(sessionID).asked(typed.map((part) => part.text).join("\n"));
      if (!text) return;
      const id = `${parts.at(-1).id}v`; // Parts are ordered by id.
      parts.push({ id, sessionID, messageID: message.id, type: "text", text, synthetic: true });
    },
    "tool.execute.before": ({ sessionID, tool }, { args }) => of(sessionID).guard(tool, args),
    "tool.execute.after": async ({ sessionID, tool, args }) => of(sessionID).used(tool, args),
    "experimental.text.complete": async ({ sessionID, messageID }, { text }) => {
      if (messageID !== of(sessionID).summary) of(sessionID).replies.push(text);
    },
    event: async ({ event: { type, properties } }) => {
      const { info, sessionID } = properties ?? {};
      if (type === "session.created" && info.parentID) of(info.id).parent = of(info.parentID);
      if (type === "message.updated" && info.summary === true) of(info.sessionID).summary = info.id;
      if (type === "session.compacted") of(sessionID).compacted();
      if (type === "session.idle") await of(sessionID).ended();
    },
  };
}

// opencode 2
async function setup(ctx) {
  const [of, close] = sessions(ctx.location.directory);
  await ctx.session.hook("context", async ({ sessionID, system }) => {
    const texts = await of(sessionID).additions(system.map((part) => part.text));
    system.push(...texts.map((text) => ({ type: "text", text })));
  });
  await ctx.session.hook("prompt", async ({ sessionID, prompt }) => {
    const text = await of(sessionID).asked(prompt.text);
    if (text) of(sessionID).recalled.push(text);
  });
  await ctx.tool.hook("execute.before", ({ sessionID, tool, input }) => of(sessionID).guard(tool, input));
  await ctx.tool.hook("execute.after", async ({ sessionID, tool, input, status }) => {
    if (status === "completed") of(sessionID).used(tool, input);
  });
  await ctx.session.hook("experimental.idle", async ({ sessionID }) => void (await of(sessionID).ended()));
  (async () => {
    for await (const { type, data } of ctx.event.subscribe()) {
      if (type === "session.created" && data.parentID) of(data.sessionID).parent = of(data.parentID);
      if (type === "session.text.ended") of(data.sessionID).replies.push(data.text);
      if (type === "session.compaction.ended") of(data.sessionID).compacted();
      if (/^session\.execution\.(succeeded|failed|interrupted)$/.test(type)) of(data.sessionID).ended();
    }
  })().catch(() => {});
  return close;
}

export default { id: "vaultpipe", server, setup };
