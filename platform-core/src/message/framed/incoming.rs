//! Finds the next message, and lends it or gives it away.

use alloc::boxed::Box;
use core::{
    mem,
    task::{Context, Poll, ready},
};

use super::Framed;
use crate::{
    Message, MessageRef, ReadError, ReceiveState, Stream,
    message::reader::{Reader, not_text},
    stream::wait::{poll_until, push_output},
    wire::frame::{Header, TEXT},
};

/// Where the incoming message is. What is large is boxed, since an idle socket has none.
pub(super) enum Incoming {
    Nothing,
    /// It is not whole yet.
    Gathering(Box<Reader>),
    /// It is whole, and has been found for the caller.
    Gathered(Box<Message>),
    /// The same, in one frame at the front of the read buffer. That is consumed once the caller is done.
    InBuffer {
        is_text: bool,
        header_size: u8,
        frame_size: usize,
    },
}

impl Incoming {
    /// The usual case for a small message: `unread` begins with all of it, in one valid frame.
    #[inline]
    fn in_buffer(unread: &[u8], limit: usize) -> Option<Self> {
        let (header, header_size) = Header::parse(unread)?;
        let payload = header.whole_message(&unread[header_size..], limit)?;
        Some(Self::InBuffer {
            is_text: header.opcode == TEXT,
            header_size: header_size as u8,
            frame_size: header_size + payload.len(),
        })
    }
}

impl<S: Stream> Framed<S> {
    /// Gives the next message away. It is ready with `None` at a clean end.
    pub(in crate::message) fn check_message(&mut self) -> Poll<Result<Option<Message>, ReadError>> {
        self.release();
        ready!(self.check_next())?;
        let message = match self.incoming {
            Incoming::Gathered(ref mut message) => Ok(Some(mem::replace(
                &mut **message,
                Message::Binary([].into()),
            ))),
            _ => self.lend().map(|message| message.map(Message::from)),
        };
        self.release();
        Poll::Ready(message)
    }

    /// Drives the stream until there is a message to [`lend`](Self::lend), or a clean end.
    #[inline]
    pub(in crate::message) fn poll_next(
        &mut self,
        cx: &mut Context<'_>,
    ) -> Poll<Result<(), ReadError>> {
        self.release();
        let unread = self.stream.read_buffer().bytes();
        if self.status().unflushed == 0
            && let Incoming::Nothing = self.incoming
            && let Some(found) = Incoming::in_buffer(unread, self.limit)
        {
            self.incoming = found;
            return Poll::Ready(Ok(()));
        }
        // An update may move the read buffer, so a reply that would wait behind a backlog goes first.
        if !unread.is_empty() || matches!(self.incoming, Incoming::Gathering(_)) {
            push_output(self, cx);
        }
        poll_until(self, cx, Self::check_next)
    }

    /// The message that has been found, which stays where it is until [`release`](Self::release).
    #[inline]
    pub(in crate::message) fn lend(&mut self) -> Result<Option<MessageRef<'_>>, ReadError> {
        match &mut self.incoming {
            Incoming::Nothing | Incoming::Gathering(_) => Ok(None),
            Incoming::Gathered(message) => Ok(Some((&**message).into())),
            Incoming::InBuffer {
                is_text,
                header_size,
                frame_size,
            } => {
                let unread = self.stream.read_buffer().bytes();
                let payload = &unread[usize::from(*header_size)..*frame_size];
                if !*is_text {
                    return Ok(Some(MessageRef::Binary(payload)));
                }
                let text = str::from_utf8(payload).map_err(|_| {
                    // The stream is borrowed, so `release` resets it, and discards what follows.
                    *frame_size = unread.len();
                    self.failure.get_or_insert(not_text().into());
                    not_text()
                })?;
                Ok(Some(MessageRef::Text(text)))
            }
        }
    }

    /// Lets go of the message that the caller has had.
    #[inline]
    pub(super) fn release(&mut self) {
        match self.incoming {
            Incoming::Nothing | Incoming::Gathering(_) => return,
            Incoming::Gathered(_) => {}
            Incoming::InBuffer { frame_size, .. } => {
                // It fails only if a reset has emptied the buffer.
                let _ = self.stream.consume(frame_size);
            }
        }
        self.incoming = Incoming::Nothing;
        if self.failure.is_some() {
            self.reset_once_read();
        }
    }

    /// Ready when a message has been found, or the input has ended. The one before must be released.
    fn check_next(&mut self) -> Poll<Result<(), ReadError>> {
        if let Incoming::Nothing = self.incoming {
            let unread = self.stream.read_buffer().bytes();
            if let Some(found) = Incoming::in_buffer(unread, self.limit) {
                self.incoming = found;
                return Poll::Ready(Ok(()));
            }
            if !unread.is_empty() {
                self.incoming = Incoming::Gathering(Reader::new(self.limit).into());
            }
        }
        self.gather();
        match self.incoming {
            Incoming::Gathered(_) => Poll::Ready(Ok(())),
            _ => self.check_end(),
        }
    }

    /// Moves what is unread into the message that has begun, up to its end.
    fn gather(&mut self) {
        let Incoming::Gathering(reader) = &mut self.incoming else {
            return;
        };
        let unread = self.stream.read_buffer().bytes();
        let mut rest = unread;
        let read = reader.read(&mut rest);
        let taken = unread.len() - rest.len();
        // It cannot be more than is unread.
        let _ = self.stream.consume(taken);
        match read {
            Ok(Some(message)) => self.incoming = Incoming::Gathered(message.into()),
            Ok(None) => {}
            Err(violation) => {
                self.reset();
                self.failure.get_or_insert(violation.into());
            }
        }
    }

    /// Whether the input has ended, when it holds no whole message.
    fn check_end(&mut self) -> Poll<Result<(), ReadError>> {
        self.reset_once_read();
        let status = self.status();
        let error = match (status.receive, &self.incoming) {
            (ReceiveState::Open, _) => return Poll::Pending,
            (ReceiveState::Discarding, _) => ReadError::Discarding,
            (ReceiveState::Draining | ReceiveState::Closed, Incoming::Gathering(reader)) => {
                let (available, lacking) = reader.progress();
                let wanted = available + lacking;
                ReadError::CutOff { wanted, available }
            }
            (ReceiveState::Draining | ReceiveState::Closed, _) => return Poll::Ready(Ok(())),
            (ReceiveState::Resetting | ReceiveState::Reset, _) => {
                let reason = status.reason();
                self.incoming = Incoming::Nothing;
                reason.into()
            }
        };
        Poll::Ready(Err(error))
    }
}
