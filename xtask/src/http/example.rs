//! The `fetch` example against nginx, directly and through microsocks.

use anyhow::{Result, ensure};

use super::nginx::{self, AUTHORITY, Nginx};
use crate::{servers::site::Site, tools};

/// In the URLs that fail. No error may show it.
const SECRET: &str = "my-key";

pub(super) fn test(site: &mut Site, nginx: &Nginx) -> Result<()> {
    let proxy = site.microsocks()?;
    let closed = format!("http://127.0.0.1:{}/{SECRET}", site.free_port()?);
    for via in [&[][..], &["--proxy", &proxy]] {
        for (origin, version) in [
            (&nginx.plain, "HTTP/1.1"),
            (&nginx.secure, "HTTP/1.1"),
            (&nginx.http2, "HTTP/2.0"),
        ] {
            let post = ["--data", "pay", "--header", " X-Key :  a b\r\n"];
            for (options, path, expected) in [
                (&[][..], "protocol", Ok(version)),
                (&post, "told", Ok("POST 3 a b gzip")),
                (&[], "moved", Ok(&nginx::file())),
                (&[], "missing", Err("HTTP 404")),
                (&post, "hang-up", Err("no reply")),
            ] {
                let url = format!("{origin}/{path}?{SECRET}");
                fetch(site, &[via, options, &[&url]].concat(), expected)?;
            }
        }
        fetch(site, &[via, &[&closed]].concat(), Err("refused"))?;
    }
    let wrong_password = proxy.replace('@', &format!("{SECRET}@"));
    fetch(
        site,
        &["--proxy", &wrong_password, &nginx.plain],
        Err("proxy"),
    )?;
    fetch(site, &["--header", SECRET, &nginx.plain], Err("--header"))?;
    fetch(site, &[&format!("ws://127.0.0.1/{SECRET}")], Err("http://"))?;
    for url in [
        "127.0.0.1",
        "127.0.0.1/a",
        "http://",
        "http://127.0.0.1:99999",
    ] {
        let mut command = site.network.command(tools::example("fetch")?);
        let status = command.arg(url).output()?.status;
        ensure!(status.code() == Some(2), "fetch {url}: {status}");
    }
    eprintln!("the fetch example passed against nginx and microsocks");
    Ok(())
}

/// `expected` is the whole output, or words of the error.
fn fetch(site: &Site, arguments: &[&str], expected: Result<&str, &str>) -> Result<()> {
    let mut command = site.network.command(tools::example("fetch")?);
    command.arg("--ca").arg(site.folder.join(AUTHORITY));
    let output = command.args(arguments).output()?;
    let (status, errors) = (output.status, String::from_utf8_lossy(&output.stderr));
    let is_right = match expected {
        Ok(body) => status.success() && output.stdout == body.as_bytes(),
        Err(words) => !status.success() && errors.contains(words) && !errors.contains(SECRET),
    };
    ensure!(is_right, "fetch {arguments:?}: {status}: {errors}");
    Ok(())
}
