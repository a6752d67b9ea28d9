/** How many milliseconds the module may use before the event loop gets a turn. */
const SLICE = 4;

/** `setTimeout` fires at once on a longer delay. The module starts a timer again if it is early. */
export const MAX_DELAY = 2 ** 31 - 1;

/** Calls back after a turn of the event loop, without a timer: hidden tabs throttle those. */
export type YieldTurn = (resume: () => void) => void;

/** Decides when the module's tasks run, and holds back work that may not be done yet. */
export class Scheduler {
  cpuShare: number;
  readonly #run: (budget: number) => boolean;
  readonly #yieldTurn: YieldTurn;
  readonly #jobs = new Set<() => void>();
  #state: 'working' | 'resting' | 'stopped' = 'working';
  #pumpQueued = false;
  #runWanted = false;
  #restTimer: ReturnType<typeof setTimeout> | undefined;
  #sliceStart = performance.now();
  // Counted across runs: a chain of short ones, each woken by a microtask, also starves the loop.
  #used = 0;

  /** `run` runs tasks for about `budget` milliseconds, and says whether some are still ready. */
  constructor(run: (budget: number) => boolean, yieldTurn: YieldTurn, cpuShare: number) {
    this.#run = run;
    this.#yieldTurn = yieldTurn;
    this.cpuShare = cpuShare;
  }

  /** Does `job` soon, from an empty stack, and once however often it is asked for until then. */
  defer(job: () => void): void {
    this.#jobs.add(job);
    this.#queuePump();
  }

  requestRun(): void {
    this.#runWanted = true;
    this.#queuePump();
  }

  /** Counts time spent in the module. */
  charge(milliseconds: number): void {
    this.#used += milliseconds;
  }

  stop(): void {
    this.#state = 'stopped';
    this.#jobs.clear();
    clearTimeout(this.#restTimer);
  }

  #queuePump(): void {
    if (this.#pumpQueued) return;
    this.#pumpQueued = true;
    queueMicrotask(() => {
      try {
        this.#pump();
      } finally {
        this.#pumpQueued = false;
      }
    });
  }

  #pump(): void {
    while (this.#state !== 'stopped') {
      for (const job of this.#jobs) {
        this.#jobs.delete(job);
        job();
      }
      if (!this.#runWanted || this.#state !== 'working') return;
      if (this.#used >= SLICE) return this.#rest();
      this.#runWanted = false;
      if (this.#run(SLICE - this.#used)) this.#runWanted = true;
    }
  }

  #rest(): void {
    const now = performance.now();
    const debt = this.#sliceStart + this.#used / this.cpuShare - now;
    const resume = (): void => {
      if (this.#state === 'resting') this.#state = 'working';
      this.#queuePump();
    };
    this.#state = 'resting';
    this.#used = 0;
    // A debt too small for a timer is carried into the next slice.
    this.#sliceStart = now + Math.max(debt, 0);
    if (debt >= 1) this.#restTimer = setTimeout(resume, Math.min(debt, MAX_DELAY));
    else this.#yieldTurn(resume);
  }
}
