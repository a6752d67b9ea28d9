//! Undoing a reply's gzip, a bounded piece at a time.

use std::{
    io::{self, Write},
    mem,
    pin::Pin,
    task::{Context, Poll, ready},
};

use bytes::{Buf, Bytes};
use flate2::write::MultiGzDecoder;
use http::{HeaderName, Response, header};
use http_body::{Body, Frame};

use crate::{Error, ErrorKind, body::Source, request::Outgoing};

pub(super) fn decode(
    request: &Outgoing,
    mut response: Response<Source>,
) -> Result<Response<Source>, Error> {
    if response.body().is_end_stream() {
        return Ok(response);
    }
    // hyper undoes only chunks, and would pass any other coding off as the body.
    let transfer = codings(&response, header::TRANSFER_ENCODING);
    if transfer.iter().any(|coding| coding != b"chunked") {
        let cause = "the body has a transfer-encoding that was not asked for";
        return Err(Error::new(ErrorKind::Protocol, cause));
    }
    let codings = codings(&response, header::CONTENT_ENCODING);
    if codings.is_empty() {
        return Ok(response);
    }
    if codings != [b"gzip"] && codings != [b"x-gzip"] {
        if request.headers.contains_key(header::ACCEPT_ENCODING) {
            return Ok(response);
        }
        let cause = "the body has a content-encoding that was not asked for";
        return Err(Error::new(ErrorKind::Protocol, cause));
    }
    response.headers_mut().remove(header::CONTENT_ENCODING);
    response.headers_mut().remove(header::CONTENT_LENGTH);
    Ok(response.map(|source| {
        Source::new(Gunzip {
            source,
            input: Bytes::new(),
            decoder: None,
        })
    }))
}

fn codings(response: &Response<Source>, name: HeaderName) -> Vec<Vec<u8>> {
    let lists = response.headers().get_all(name).iter();
    lists
        .flat_map(|list| list.as_bytes().split(|&byte| byte == b','))
        .map(|coding| coding.trim_ascii().to_ascii_lowercase())
        .filter(|coding| !matches!(&coding[..], b"" | b"identity"))
        .collect()
}

struct Gunzip {
    source: Source,
    input: Bytes,
    /// Absent until the first byte, since an empty body is no gzip stream.
    decoder: Option<MultiGzDecoder<Vec<u8>>>,
}

impl Gunzip {
    /// One `write` gives at most 32 KiB, however far the input would expand.
    fn step(&mut self) -> io::Result<Vec<u8>> {
        let new = || MultiGzDecoder::new(Vec::new());
        let decoder = self.decoder.get_or_insert_with(new);
        match decoder.write(&self.input)? {
            0 => return Err(io::ErrorKind::InvalidData.into()),
            taken => self.input.advance(taken),
        }
        if self.input.is_empty() {
            decoder.flush()?;
        }
        Ok(mem::take(decoder.get_mut()))
    }
}

impl Body for Gunzip {
    type Data = Bytes;
    type Error = Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Error>>> {
        loop {
            while !self.input.is_empty() {
                let output = self.step().map_err(|error| {
                    let cause = format!("the body's gzip is damaged: {error}");
                    Error::new(ErrorKind::Protocol, cause)
                })?;
                if !output.is_empty() {
                    return Poll::Ready(Some(Ok(Frame::data(output.into()))));
                }
            }
            let frame = ready!(Pin::new(&mut self.source).poll_frame(cx)?);
            let trailers = match frame.map(Frame::into_data) {
                Some(Ok(data)) => {
                    self.input = data;
                    continue;
                }
                Some(Err(trailers)) => Some(trailers),
                None => None,
            };
            // The last `step` has flushed all output, so only the checksum is left.
            if let Some(Err(_)) = self.decoder.take().map(MultiGzDecoder::finish) {
                let cause = "the body's gzip ends early, or has a wrong checksum";
                return Poll::Ready(Some(Err(Error::new(ErrorKind::CutOff, cause))));
            }
            return Poll::Ready(trailers.map(Ok));
        }
    }
}
