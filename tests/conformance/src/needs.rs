//! Dials that ask for more than an address. What the backend claims to honour must work, and it must
//! refuse the rest (rule 23).

use platform_core::{Address, ConnectError, ConnectErrorKind, DialOptions, Limits, Messages, Need};
use platform_peer::{Listen, Remote, Until};

use crate::{
    check::{Check, Stop, Succeed},
    erased::{AnyStream, Dialling},
    lab::Lab,
};

impl Lab<'_> {
    /// Dials with options that have `need`, and gives the outcome. If the backend does not claim the
    /// need, the case ends here.
    pub(crate) async fn dial_needing(
        &self,
        need: Need,
        address: &Address,
        options: DialOptions,
    ) -> Check<Result<AnyStream, ConnectError>> {
        let dial = self
            .platform
            .connect_stream(address, self.patient(options)?);
        self.hold_to_claim(need, address, dial).await
    }

    /// A new socket in message mode on this trial's transport, and the peer's end of it.
    pub(crate) async fn open_messages(
        &self,
        limits: Limits,
    ) -> Check<(Messages<AnyStream>, Remote)> {
        let (listener, address) = self.listen(Listen::new(self.transport())).await?;
        let dial = self
            .platform
            .connect_frames(&address, self.options(limits)?);
        let frames = self.hold_to_claim(Need::Messages, &address, dial).await?;
        let socket = Messages::new(frames.succeeds("the dial")?, &limits);
        let peer = listener.stream(0);
        self.observe(&peer, Until::Accepted).await?;
        Ok((socket, peer))
    }

    async fn hold_to_claim(
        &self,
        need: Need,
        address: &Address,
        dial: Dialling<AnyStream>,
    ) -> Check<Result<AnyStream, ConnectError>> {
        let dialled = self.expect("the dial to end", dial).await;
        let failure = dialled.as_ref().err();
        let refusal = failure.filter(|error| error.kind() == ConnectErrorKind::Unsupported);
        if self.platform.honours(address.transport()).contains(need) {
            return match refusal {
                Some(error) => Err(Stop::broken(format!("{need:?} to be honoured"), error)),
                None => Ok(dialled),
            };
        }
        if self.backend.is_bound_to(need, self.transport()) {
            let expected = format!("`honours` to have {need:?}, as the backend declares");
            return Err(Stop::broken(expected, "it left out"));
        }
        if refusal.is_none() {
            let expected = format!("{need:?}, which `honours` leaves out, to be refused");
            let seen = failure.map_or("a stream".into(), ToString::to_string);
            return Err(Stop::broken(expected, seen));
        }
        Err(Stop::NotApplicable(format!("the backend refuses {need:?}")))
    }
}
