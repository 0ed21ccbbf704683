// Whether a debate is running, for how long, and the buttons that stop and resume it.

import { byId, say } from "./elements.js";

const clock = (seconds) => `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}`;

function standing({ is_queued: isQueued, running }, status) {
  if (isQueued || running?.is_queued) return "The question is waiting for its turn…";
  if (running) return running.in_a_terminal ? "The debate is running in a terminal…" : `The debate is running… ${running.speaker ?? ""}`;
  return { unfinished: "The debate stopped before its end.", failed: "The debate could not go on." }[status] ?? "";
}

// `seen` is the server's latest word, and `status` that of the debate as it is drawn.
export function showProgress(seen = {}, status = null) {
  const { running, is_own: isOwn } = seen;
  const retry = running?.retry;
  say("standing", standing(seen, status));
  say("elapsed", running ? clock(running.seconds) : "");
  say("retry", retry ? `${retry.cause} This is attempt ${retry.attempt} of ${retry.attempts}.` : "");
  byId("stop").hidden = !(running && isOwn) || running.in_a_terminal;
  byId("go-on").hidden = Boolean(running) || !isOwn || !["failed", "unfinished"].includes(status);
}
