//! nginx, with a file that it compresses and a redirect to that.

use std::fs;

use anyhow::Result;

use crate::servers::site::Site;

/// What has signed its certificate, in the site's folder.
pub(super) const AUTHORITY: &str = "authority.pem";

pub(super) struct Nginx {
    /// The origin of http.
    pub(super) plain: String,
    /// That of https with only HTTP/1.1.
    pub(super) secure: String,
    /// That of https with HTTP/2 too.
    pub(super) http2: String,
}

/// tests/http/run.js expects the same.
pub(super) fn file() -> String {
    "a block\n".repeat(100_000)
}

const LOCATIONS: &str = r#"
    location = /protocol { return 200 $server_protocol; }
    location = /told { return 200 "$request_method $content_length $http_x_key $http_accept_encoding"; }
    location = /moved { return 301 /file; }
    location = /file { gzip on; gzip_types *; }
    location = /hang-up { return 444; }"#;

impl Nginx {
    pub(super) fn start(site: &mut Site) -> Result<Self> {
        let new = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes";
        site.openssl(&format!(
            "{new} -subj /CN=tests -out {AUTHORITY} -keyout authority.key"
        ))?;
        site.openssl(&format!(
            "{new} -subj /CN=nginx -CA {AUTHORITY} -CAkey authority.key -out nginx.pem -keyout nginx.key \
             -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE"
        ))?;
        fs::write(site.folder.join("file"), file())?;

        let ports = [site.free_port()?, site.free_port()?, site.free_port()?];
        let servers = ports
            .iter()
            .zip(["", "ssl", "ssl http2"])
            .map(|(port, options)| {
                format!("server {{ listen 127.0.0.1:{port} {options}; {LOCATIONS} }}\n")
            });
        let servers: String = servers.collect();
        let temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"];
        let temporary = temporary
            .map(|kind| format!("{kind}_temp_path .;"))
            .concat();
        let settings = format!(
            "daemon off; master_process off; pid nginx.pid; events {{}}\n\
             http {{ access_log off; {temporary} root .; sendfile on;\n\
             add_header Access-Control-Allow-Origin * always;\n\
             ssl_certificate nginx.pem; ssl_certificate_key nginx.key;\n{servers} }}"
        );
        fs::write(site.folder.join("nginx.conf"), settings)?;
        site.start("nginx", "nginx", "-e stderr -p . -c nginx.conf", ports[2])?;
        Ok(Self {
            plain: format!("http://127.0.0.1:{}", ports[0]),
            secure: format!("https://127.0.0.1:{}", ports[1]),
            http2: format!("https://127.0.0.1:{}", ports[2]),
        })
    }

    /// A URL that redirects to [`file()`].
    pub(super) fn moved_file(&self) -> String {
        format!("{}/moved", self.plain)
    }
}
