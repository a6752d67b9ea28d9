//! Reading a file of roots, all of it or none.

use rustls::pki_types::{CertificateDer, pem::PemObject};

/// The certificates in `pem`: at least one. Keys and comments are passed over.
pub(super) fn certificates(pem: &[u8]) -> Result<Vec<CertificateDer<'static>>, String> {
    // The parser sees a BEGIN line only at the very start of a line, and passes over all else. Joined
    // files have a byte-order mark or the last END there, and a block in a settings file has spaces.
    let text = String::from_utf8_lossy(pem).replace("-----BEGIN", "\n-----BEGIN");
    let text = text.replace('\u{feff}', "\n");
    let lines: Vec<_> = text.lines().map(str::trim).collect();
    let text = lines.join("\n");

    let found: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(text.as_bytes()).collect();
    let found = found.map_err(|error| format!("bad PEM: {error}"))?;

    // Without its zeros, ASCII in UTF-16 can be searched too.
    let text = text.replace('\0', "");
    let boundaries = text.matches("CERTIFICATE--").count() + text.matches("PKCS7--").count();
    if boundaries > 2 * found.len() {
        return Err(
            "a certificate cannot be read: each must be in ASCII or UTF-8, between the lines \
             `-----BEGIN CERTIFICATE-----` and `-----END CERTIFICATE-----`"
                .into(),
        );
    }
    if found.is_empty() {
        return Err("there is no BEGIN CERTIFICATE line".into());
    }
    Ok(found)
}
