//! The methods of a wrapper, in one place, so that no wrapper misses one that has a default.
//!
//! The macros are for this workspace's crates, and are not part of the API.

/// Every method of `Stream`, handed on to `$inner`.
macro_rules! forward_stream {
    ($this:ident => $inner:expr) => {
        fn poll_update(
            &mut $this,
            cx: &mut ::core::task::Context<'_>,
        ) -> ::core::task::Poll<Result<(), $crate::Ended>> {
            $crate::Stream::poll_update(&mut $inner, cx)
        }
        fn poll_update_into(
            &mut $this,
            cx: &mut ::core::task::Context<'_>,
            space: &mut [u8],
        ) -> ::core::task::Poll<Result<usize, $crate::Ended>> {
            $crate::Stream::poll_update_into(&mut $inner, cx, space)
        }
        fn status(&$this) -> $crate::Status<'_> {
            $crate::Stream::status(&$inner)
        }
        fn details(&$this) -> &$crate::Details {
            $crate::Stream::details(&$inner)
        }
        fn signals_half_close(&$this) -> bool {
            $crate::Stream::signals_half_close(&$inner)
        }
        fn read_buffer(&$this) -> $crate::ReadBuffer<'_> {
            $crate::Stream::read_buffer(&$inner)
        }
        fn consume(&mut $this, bytes: usize) -> Result<(), $crate::ConsumeError> {
            $crate::Stream::consume(&mut $inner, bytes)
        }
        fn writable_bytes(&$this) -> usize {
            $crate::Stream::writable_bytes(&$inner)
        }
        fn send(&mut $this, data: &[u8]) -> Result<(), $crate::SendError> {
            $crate::Stream::send(&mut $inner, data)
        }
        fn send_vectored(
            &mut $this,
            cx: &mut ::core::task::Context<'_>,
            slices: &[&[u8]],
        ) -> Result<usize, $crate::SendError> {
            $crate::Stream::send_vectored(&mut $inner, cx, slices)
        }
        fn send_in_place(
            &mut $this,
            cx: &mut ::core::task::Context<'_>,
            header: &[u8],
            payload: &mut [u8],
        ) -> Result<usize, $crate::SendError> {
            $crate::Stream::send_in_place(&mut $inner, cx, header, payload)
        }
        fn send_last(&mut $this, slices: &[&[u8]]) {
            $crate::Stream::send_last(&mut $inner, slices);
        }
        fn set_mid_send(&mut $this, is_waiting: bool) {
            $crate::Stream::set_mid_send(&mut $inner, is_waiting);
        }
        fn close_send(&mut $this) {
            $crate::Stream::close_send(&mut $inner);
        }
        fn begin_close(&mut $this) {
            $crate::Stream::begin_close(&mut $inner);
        }
        fn reset_with(&mut $this, reason: $crate::Reset) {
            $crate::Stream::reset_with(&mut $inner, reason);
        }
        fn reset(&mut $this) {
            $crate::Stream::reset(&mut $inner);
        }
    };
}

pub(crate) use forward_stream;
