import { byId } from "./elements.js";
import { Refused } from "./server.js";

const OFFLINE = "The server cannot be reached. Trying again…";

// Calls `look` until `signal` aborts, waiting as many milliseconds as it returns each time.
export async function poll(signal, look) {
  const problem = byId("problem");
  while (!signal.aborted) {
    let wait = 2000;
    try {
      wait = await look();
      if (problem.textContent === OFFLINE) problem.textContent = "";
    } catch (error) {
      if (error instanceof Refused && error.status < 500) throw error;
      problem.textContent = OFFLINE;
    }
    await new Promise((resolve) => setTimeout(resolve, wait));
  }
}
