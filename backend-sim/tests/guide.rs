//! The test in `docs/testing.md`, which must fail as that page shows.

mod page {
    include!("guide/page.rs");

    #[test]
    fn shows_this_test_and_its_failure() {
        let page = include_str!("../../docs/testing.md");
        let code = include_str!("guide/page.rs");
        assert!(page.contains(&code.replace("fn a_reply", "#[test]\nfn a_reply")));

        let failure = a_reply_answers_its_request().unwrap_err().to_string();
        let lines: Vec<_> = failure.lines().collect();
        let (first, last) = (lines[0], lines[lines.len() - 5..].join("\n"));
        assert!(page.contains(first) && page.contains(&last), "{failure}");
    }
}
