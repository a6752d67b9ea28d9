//! A child process whose output a test can wait on.

use std::{
    fs,
    io::{BufRead, BufReader, Read, Write},
    process::{Child, Command, ExitStatus, Stdio},
    sync::{Arc, Mutex, PoisonError},
    thread::{self, JoinHandle},
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail, ensure};

/// Far above what any step takes, so that only a hang reaches it.
const PATIENCE: Duration = Duration::from_secs(180);

pub(crate) struct Process {
    child: Child,
    /// Standard output and standard error together.
    lines: Arc<Mutex<Vec<String>>>,
    readers: Vec<JoinHandle<()>>,
}

impl Process {
    pub(crate) fn spawn(command: &mut Command) -> Result<Self> {
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .with_context(|| format!("cannot start {command:?}"))?;
        let lines = Arc::default();
        let readers = vec![
            collect(child.stdout.take().context("no output")?, &lines),
            collect(child.stderr.take().context("no error output")?, &lines),
        ];
        Ok(Self {
            child,
            lines,
            readers,
        })
    }

    /// Starts a server that says where it listens, and gives its URL.
    pub(crate) fn serve(command: &mut Command) -> Result<(Self, String)> {
        let mut server = Self::spawn(command)?;
        let url = server.wait_for_line("Listening on ")?;
        Ok((server, url.replace("Listening on ", "ws://")))
    }

    pub(crate) fn lines(&self) -> Vec<String> {
        let lines = self.lines.lock();
        lines.unwrap_or_else(PoisonError::into_inner).clone()
    }

    pub(crate) fn tell(&mut self, line: &str) -> Result<()> {
        let input = self.child.stdin.as_mut().context("no input")?;
        Ok(writeln!(input, "{line}")?)
    }

    /// Waits for `find` to succeed. Fails, with the last output, if the process ends or hangs first.
    pub(crate) fn wait_for<T>(
        &mut self,
        what: &str,
        mut find: impl FnMut(&mut Self) -> Option<T>,
    ) -> Result<T> {
        let deadline = Instant::now() + PATIENCE;
        loop {
            let exited = self.child.try_wait()?;
            let drained = self.readers.iter().all(JoinHandle::is_finished);
            if let Some(found) = find(self) {
                return Ok(found);
            }
            match exited {
                Some(status) if drained => bail!("{status} before {what}\n{}", self.tail()),
                _ if Instant::now() > deadline => bail!("no sign of {what}\n{}", self.tail()),
                _ => thread::sleep(Duration::from_millis(100)),
            }
        }
    }

    /// Waits for a line that contains `text`, and returns it.
    pub(crate) fn wait_for_line(&mut self, text: &str) -> Result<String> {
        self.wait_for(&format!("`{text}`"), |process| {
            process.lines().into_iter().find(|line| line.contains(text))
        })
    }

    pub(crate) fn wait_for_exit(&mut self) -> Result<ExitStatus> {
        self.wait_for("its exit", |process| {
            let drained = process.readers.iter().all(JoinHandle::is_finished);
            process.child.try_wait().ok()?.filter(|_| drained)
        })
    }

    /// Ends it with no chance to say goodbye to its peers.
    pub(crate) fn kill(mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }

    /// Sends it the signal with this name, such as `STOP`.
    pub(crate) fn signal(&self, name: &str) -> Result<()> {
        let pid = self.child.id().to_string();
        let mut kill = Command::new("sh");
        let status = kill.args(["-c", "kill -s $0 $1", name, &pid]).status()?;
        ensure!(status.success(), "cannot send SIG{name} to {pid}");
        Ok(())
    }

    pub(crate) fn is_running(&mut self) -> bool {
        matches!(self.child.try_wait(), Ok(None))
    }

    /// How many sockets the process holds, dead ones included. Linux only.
    pub(crate) fn sockets(&self) -> Option<usize> {
        let files = fs::read_dir(format!("/proc/{}/fd", self.child.id())).ok()?;
        let sockets = files
            .filter_map(|file| fs::read_link(file.ok()?.path()).ok())
            .filter(|target| target.to_string_lossy().starts_with("socket:"));
        Some(sockets.count())
    }

    pub(crate) fn tail(&self) -> String {
        let lines = self.lines();
        lines[lines.len().saturating_sub(40)..].join("\n")
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if self.is_running() {
            // SIGTERM lets a runner end its browser first.
            if self.signal("TERM").is_err() {
                let _ = self.child.kill();
            }
            let _ = self.child.wait();
        }
    }
}

fn collect(output: impl Read + Send + 'static, lines: &Arc<Mutex<Vec<String>>>) -> JoinHandle<()> {
    let lines = lines.clone();
    thread::spawn(move || {
        for line in BufReader::new(output).lines().map_while(Result::ok) {
            let lines = lines.lock();
            lines.unwrap_or_else(PoisonError::into_inner).push(line);
        }
    })
}
