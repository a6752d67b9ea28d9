//! nginx, as an HTTP server and as TLS in front of another server.

use std::fs;

use anyhow::{Context, Result};

use crate::servers::site::Site;

/// What has signed its certificate, in the site's folder.
pub(crate) const AUTHORITY: &str = "authority.pem";

pub(crate) struct Nginx {
    /// Each URL, and the version of HTTP that a client which knows both must speak there.
    pub(super) sites: [(String, &'static str); 4],
    pub(crate) wss_port: u16,
}

impl Nginx {
    pub(crate) fn start(site: &mut Site, websocket: &str) -> Result<Self> {
        let new = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes";
        site.openssl(&format!(
            "{new} -subj /CN=tests -out {AUTHORITY} -keyout authority.key"
        ))?;
        site.openssl(&format!(
            "{new} -subj /CN=localhost -CA {AUTHORITY} -CAkey authority.key -out nginx.pem \
             -keyout nginx.key -addext subjectAltName=DNS:localhost -addext basicConstraints=CA:FALSE"
        ))?;

        let mut servers = String::new();
        let mut serve = |options: &str, body: &str| {
            let port = site.free_port()?;
            servers += &format!("server {{ listen 127.0.0.1:{port} {options}; {body} }}\n");
            anyhow::Ok(port)
        };
        let files = "location = /protocol { return 200 $server_protocol; }";
        let mut url = |scheme, options| {
            anyhow::Ok(format!("{scheme}://localhost:{}", serve(options, files)?))
        };
        let sites = [
            (url("http", "")?, "HTTP/1.1"),
            (url("http", "http2")?, "HTTP/2.0"),
            (url("https", "ssl")?, "HTTP/1.1"),
            (url("https", "ssl http2")?, "HTTP/2.0"),
        ];
        let behind = websocket.split('/').nth(4).context("no port")?;
        let tunnel = format!(
            "location / {{ proxy_pass http://127.0.0.1:{behind}; proxy_http_version 1.1; \
             proxy_set_header Upgrade $http_upgrade; proxy_set_header Connection upgrade; }}"
        );
        let wss_port = serve("ssl", &tunnel)?;

        let temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"];
        let temporary = temporary
            .map(|kind| format!("{kind}_temp_path .;"))
            .concat();
        let settings = format!(
            "daemon off; master_process off; pid nginx.pid; events {{}}\n\
             http {{ access_log off; {temporary} root .; dav_methods PUT DELETE; client_max_body_size 8m;\n\
             ssl_certificate nginx.pem; ssl_certificate_key nginx.key;\n{servers} }}"
        );
        fs::write(site.folder.join("nginx.conf"), settings)?;
        site.start("nginx", "nginx", "-e stderr -p . -c nginx.conf", wss_port)?;
        Ok(Self { sites, wss_port })
    }
}
