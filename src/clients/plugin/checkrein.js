// Written by `checkrein mcp install`, which overwrites any edits. `checkrein mcp uninstall` removes it.
import { spawn } from "node:child_process";
import process from "node:process";

const executable = "EXECUTABLE";
// True in the copy that `checkrein launch` passes for one run.
const passed = false;
// A call may wait for a person.
const timeoutMs = (Number(process.env.CHECKREIN_WAIT_MS) || 0) + 15_000;
// The passed copy keeps the variables that it began with, whatever another plugin does to them.
const env = passed ? { ...process.env, CHECKREIN_PLUGIN_PROCESS: "" } : process.env;

// Rejects, and so stops the tool call, unless the hook exits 0.
function hook(event) {
  return new Promise((resolve, reject) => {
    const options = { env, stdio: ["pipe", "ignore", "pipe"], timeout: timeoutMs, killSignal: "SIGKILL" };
    const child = spawn(executable, ["hook", "opencode"], options);
    let reason = "";
    child.on("error", (error) => reject(new Error(`Checkrein's hook could not run: ${error.message}`)));
    child.on("close", (code, signal) => {
      if (code === 0) resolve();
      else reject(new Error(reason.trim() || `Checkrein's hook ended with ${signal ?? code}`));
    });
    child.stderr.setEncoding("utf8").on("data", (text) => (reason += text));
    // A hook may answer before it has read everything. Its exit code decides.
    child.stdin.on("error", () => {});
    child.stdin.end(JSON.stringify(event));
  });
}

// Whether to gate calls. The variable tells the hook of an installed copy that this one judges them.
function begin() {
  if (passed) process.env.CHECKREIN_PLUGIN_PROCESS = String(process.pid);
  return env.CHECKREIN_AGENT !== undefined;
}

function describe(name, call, input, cwd) {
  return {
    hook_event_name: name,
    session_id: call.sessionID,
    tool_use_id: call.callID ?? call.id,
    tool_name: call.tool,
    tool_input: input ?? {},
    cwd: cwd ?? process.cwd(),
  };
}

export default {
  id: passed ? "checkrein.launch" : "checkrein",

  // OpenCode 1.
  async server({ directory }) {
    if (!begin()) return {};
    const running = new Map();
    let reported = Promise.resolve();
    return {
      // The launcher of a cell takes a snapshot at each prompt.
      async "chat.message"() {
        if (passed) await hook({ hook_event_name: "UserPromptSubmit" }).catch(() => {});
      },
      async "tool.execute.before"(call, { args }) {
        // A retry is judged by how the first attempt ended.
        await reported;
        await hook(describe("PreToolUse", call, args, directory));
        running.set(call.callID, call);
      },
      "tool.execute.after"(call, result) {
        running.delete(call.callID);
        return hook({ ...describe("PostToolUse", call, call.args, directory), tool_response: result });
      },
      // A tool that throws has no hook after it, so its failure is taken from the events.
      async event({ event }) {
        const { callID, state } = event.properties?.part ?? {};
        const call = running.get(callID);
        if (!call || state?.status !== "error") return;
        running.delete(callID);
        const failure = { ...describe("PostToolUseFailure", call, state.input, directory), error: state.error };
        reported = reported.then(() => hook(failure)).catch(() => {});
        await reported;
      },
    };
  },

  // OpenCode 2.
  async setup(context) {
    if (!begin()) return;
    const directory = context.location?.directory;
    await context.tool.hook("execute.before", (call) => hook(describe("PreToolUse", call, call.input, directory)));
    await context.tool.hook("execute.after", (call) => {
      const name = call.status === "error" ? "PostToolUseFailure" : "PostToolUse";
      const ending = { tool_response: call.result, error: call.error?.message };
      return hook({ ...describe(name, call, call.input, directory), ...ending });
    });
  },
};
