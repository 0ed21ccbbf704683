import { byId } from "./elements.js";
import { Unreachable } from "./server.js";

const OFFLINE = "The server cannot be reached. Trying again…";

// Calls `look` until `signal` aborts, waiting as many milliseconds as it returns each time.
// The `wake` that it returns makes the next call come at once. `ended` rejects if `look` is refused.
export function poll(signal, look) {
  const problem = byId("problem");
  let endWait;
  let isWoken;

  async function loop() {
    while (!signal.aborted) {
      let wait = 2000;
      isWoken = false;
      try {
        wait = await look();
        if (problem.textContent === OFFLINE) problem.textContent = "";
      } catch (error) {
        if (signal.aborted) return;
        if (!(error instanceof Unreachable || error.status >= 500)) throw error;
        problem.textContent = error.kind ? error.message : OFFLINE;
      }
      if (!isWoken) await new Promise((resolve) => setTimeout((endWait = resolve), wait));
    }
  }

  function wake() {
    isWoken = true;
    endWait?.();
  }

  return { wake, ended: loop() };
}
