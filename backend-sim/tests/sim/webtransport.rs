//! WebTransport's listening side. The suite holds the dialler to the contract.

use backend_sim::Fault;
use futures::future::join;
use platform_core::{DialOptions, ResetKind, Transport::WebTransport, prelude::*};

use crate::{SECOND, check, pass};

#[test]
fn a_page_and_a_node_open_substreams_until_an_outage_ends_the_session() {
    check(async |sim| {
        let (page, node) = (sim.browser("page")?, sim.host("node")?);
        let mut listener = node.listen(WebTransport, 443)?;
        let dial = page.connect_multistream(listener.address(), DialOptions::default());
        let mut ours = dial.await?;
        let (first, theirs) = join(ours.open(), listener.accept_connection()).await;
        let (mut first, mut theirs) = (first?, theirs?);
        let mut accepted = theirs.accept().await?;
        pass(&mut first, &mut accepted, b"there").await?;
        assert_eq!(
            join(first.close(), accepted.close()).await,
            (Ok(()), Ok(()))
        );
        let mut second = theirs.open().await?;
        pass(&mut second, &mut ours.accept().await?, b"back").await?;

        let began = sim.now();
        sim.inject(&Fault::black_hole(&node));
        assert_eq!(
            ours.accept().await.unwrap_err().kind(),
            ResetKind::ConnectionLost
        );
        assert_eq!(sim.now() - began, 25 * SECOND);
        Ok(())
    });
}
