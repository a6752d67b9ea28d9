//! The methods of a wrapper, in one place, so that no wrapper misses one that has a default.
//!
//! The macros are for this workspace's crates, and are not part of the API.

/// Every method of `Stream`, handed on to `$inner`.
#[doc(hidden)]
#[macro_export]
macro_rules! __forward_stream {
    ($this:ident => $inner:expr) => {
        #[inline]
        fn poll_update(
            &mut $this,
            cx: &mut ::core::task::Context<'_>,
        ) -> ::core::task::Poll<Result<(), $crate::Ended>> {
            $crate::Stream::poll_update(&mut $inner, cx)
        }
        #[inline]
        fn status(&$this) -> $crate::Status<'_> {
            $crate::Stream::status(&$inner)
        }
        #[inline]
        fn details(&$this) -> Option<&$crate::Details> {
            $crate::Stream::details(&$inner)
        }
        #[inline]
        fn signals_half_close(&$this) -> bool {
            $crate::Stream::signals_half_close(&$inner)
        }
        #[inline(always)]
        fn read_buffer(&$this) -> $crate::ReadBuffer<'_> {
            $crate::Stream::read_buffer(&$inner)
        }
        #[inline]
        fn consume(&mut $this, bytes: usize) -> Result<(), $crate::ConsumeError> {
            $crate::Stream::consume(&mut $inner, bytes)
        }
        #[inline]
        fn writable_bytes(&$this) -> usize {
            $crate::Stream::writable_bytes(&$inner)
        }
        #[inline]
        fn send(&mut $this, data: &[u8]) -> Result<(), $crate::SendError> {
            $crate::Stream::send(&mut $inner, data)
        }
        #[inline]
        fn send_eagerly(
            &mut $this,
            cx: &mut ::core::task::Context<'_>,
            data: &[u8],
        ) -> Result<(), $crate::SendError> {
            $crate::Stream::send_eagerly(&mut $inner, cx, data)
        }
        #[inline]
        fn send_pieces(
            &mut $this,
            cx: &mut ::core::task::Context<'_>,
            pieces: &[&[u8]],
        ) -> usize {
            $crate::Stream::send_pieces(&mut $inner, cx, pieces)
        }
        #[inline]
        fn close_send(&mut $this) {
            $crate::Stream::close_send(&mut $inner);
        }
        #[inline]
        fn begin_close(&mut $this) {
            $crate::Stream::begin_close(&mut $inner);
        }
        #[inline]
        fn reset(&mut $this) {
            $crate::Stream::reset(&mut $inner);
        }
    };
}

/// Every method of `Connection`, handed on to `$inner`.
#[doc(hidden)]
#[macro_export]
macro_rules! __forward_connection {
    ($this:ident => $inner:expr) => {
        fn open_substream(&mut $this) -> Result<(), $crate::OpenError> {
            $crate::Connection::open_substream(&mut $inner)
        }
        fn poll_next_substream(
            &mut $this,
            cx: &mut ::core::task::Context<'_>,
        ) -> ::core::task::Poll<Result<(Self::Stream, $crate::Direction), $crate::Reset>> {
            $crate::Connection::poll_next_substream(&mut $inner, cx)
        }
        fn fingerprints(&$this) -> Option<&$crate::Fingerprints> {
            $crate::Connection::fingerprints(&$inner)
        }
        fn reset(&mut $this) {
            $crate::Connection::reset(&mut $inner);
        }
    };
}
