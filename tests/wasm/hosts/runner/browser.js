// Starts a headless browser with a new profile and none of its background traffic.

import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, writeFileSync } from "node:fs";
import { rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";

import { preferences } from "./firefox-preferences.js";

function chromium(home, extraFlags = []) {
  return {
    program: "chromium",
    certificates: join(home, ".pki/nssdb"),
    flags: [
      "--headless",
      `--user-data-dir=${join(home, "profile")}`,
      "--no-first-run",
      "--no-proxy-server",
      "--password-store=basic",
      "--disable-gpu",
      "--disable-quic",
      "--disable-sync",
      "--disable-component-update",
      "--disable-background-networking",
      "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.*, EXCLUDE ::1",
      "--allow-loopback-in-peer-connection",
      "--disable-features=WebRtcHideLocalIpsWithMdns",
      // Chromium refuses to start its sandbox as root.
      ...(process.getuid?.() === 0 ? ["--no-sandbox"] : []),
      ...extraFlags,
    ],
  };
}

function firefox(home) {
  const lines = Object.entries(preferences).map(
    ([name, value]) => `user_pref("${name}", ${JSON.stringify(value)});\n`,
  );
  writeFileSync(join(home, "user.js"), lines.join(""));
  return {
    program: "firefox",
    certificates: home,
    flags: ["--headless", "--no-remote", "--profile", home],
  };
}

export const browsers = {
  chromium,
  "chromium-worker": chromium,
  "firefox-worker": firefox,
  "chromium-no-v1": (home) =>
    chromium(home, ["--force-fieldtrials=WebRTC-NoSdpMangleUfrag/Enabled/"]),
  "chromium-relay": chromium,
  firefox,
  "firefox-relay": firefox,
};

function addAuthority(certutil, folder, pem) {
  mkdirSync(folder, { recursive: true });
  const run = (...args) => execFileSync(certutil, ["-d", `sql:${folder}`, ...args]);
  run("-N", "--empty-password");
  run("-A", "-n", "tests", "-t", "C,,", "-i", pem);
}

// Ends the browser's own process group when the pipe from this process closes, however that comes about.
const tether = 'exec 3<&0; (read _ <&3; kill -KILL 0) & exec "$@" </dev/null 3<&-';

export function launch({ host, program, certutil = "certutil", trust, extension }, url) {
  const home = mkdtempSync(join(tmpdir(), "browser-"));
  const browser = browsers[host](home);
  if (trust !== undefined) addAuthority(certutil, browser.certificates, trust);

  const extensions = extension === undefined ? "--disable-extensions" : `--load-extension=${resolve(extension)}`;
  if (browser.program === "chromium") browser.flags.push(extensions);
  else if (extension !== undefined) throw new Error("--extension needs Chromium");

  const command = [program ?? browser.program, ...browser.flags, url];
  const child = spawn("sh", ["-c", tether, "sh", ...command], {
    detached: true,
    stdio: ["pipe", "ignore", "pipe"],
    env: { ...process.env, HOME: home, TMPDIR: home, MOZ_REMOTE_SETTINGS_DEVTOOLS: "1" },
  });
  let log = "";
  child.stderr.on("data", (text) => (log = (log + text).slice(-4000)));
  const exited = once(child, "exit");
  return {
    died: exited.then(([code, signal]) => {
      throw new Error(`${host} exited early (${code ?? signal}):\n${log}`);
    }),
    async stop() {
      child.stdin.destroy();
      await exited;
      child.stderr.destroy();
      await rm(home, { recursive: true, force: true, maxRetries: 10 });
    },
  };
}
