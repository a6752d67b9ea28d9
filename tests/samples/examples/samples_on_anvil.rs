//! Calls the samples that speak JSON-RPC. Its argument is the ws URL of an anvil that mines by itself.

#[cfg(target_family = "wasm")]
fn main() {}

#[cfg(not(target_family = "wasm"))]
#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    use backend_tokio::{Tokio, TokioPlatform};
    use platform_core::prelude::*;

    let ws = std::env::args().nth(1).ok_or("no URL")?;
    let http = ws.replace("ws://", "http://");
    let platform = TokioPlatform::new(Tokio::current()?);

    let height = samples::start::height(platform.clone(), &ws).await?;
    assert!(height.contains(r#""result":"0x"#), "{height}");
    let height =
        samples::http::height(&platform_http::Client::new(platform.clone()), &http).await?;
    assert!(String::from_utf8(height)?.contains(r#""result":"0x"#));
    let height = samples::jsonrpsee::height(platform.clone(), &ws).await?;
    assert!(height.starts_with("0x"), "{height}");
    let earlier = samples::alloy::height(platform.clone(), &http).await?;
    assert!(samples::alloy::height(platform.clone(), &ws).await? >= earlier);
    // anvil takes only POST there.
    assert_eq!(samples::hyper::status(platform.clone(), &http).await?, 400);

    let (heads, mut shown) = futures::channel::mpsc::unbounded();
    let (follower, node) = (platform.clone(), ws.parse()?);
    let follow = samples::follow::follow(follower, &node, |head| {
        assert!(head["parentHash"].is_string(), "{head}");
        heads.unbounded_send(()).expect("the receiver lives longer");
    });
    let twice = async {
        shown.recv().await?;
        platform.network_changed();
        while platform
            .counts()
            .resets(platform_core::ResetKind::ConnectionLost)
            == 0
        {
            platform.yield_now().await;
        }
        while shown.try_recv().is_ok() {}
        shown.recv().await
    };
    tokio::select! {
        error = follow => Err(error),
        head = platform.timeout(std::time::Duration::from_secs(120), twice) => Ok(head??),
    }
}
