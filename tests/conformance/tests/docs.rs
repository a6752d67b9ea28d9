//! Keeps the contract, the cases and the pages about them in step.

use std::{collections::HashSet, fs, path::Path};

use platform_conformance::{RULES, trials};

fn read(path: &str) -> String {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let text = fs::read_to_string(root.join(path)).unwrap();
    text.replace("\r\n", "\n")
}

#[test]
fn the_rules_are_the_contracts_headings() {
    let contract = read("docs/contract.md");
    let headings: Vec<_> = contract
        .lines()
        .filter_map(|l| l.strip_prefix("### "))
        .collect();
    let rules: Vec<_> = RULES
        .iter()
        .map(|r| format!("{}. {}", r.number, r.title))
        .collect();
    assert_eq!(headings, rules);
    assert!((1..).zip(RULES).all(|(number, rule)| rule.number == number));
}

#[test]
fn every_rule_has_a_case() {
    for rule in RULES {
        assert!(trials().any(|trial| trial.rule() == rule), "{rule:?}");
    }
}

#[test]
fn no_two_trials_share_a_name() {
    let mut names = HashSet::new();
    for trial in trials() {
        assert!(names.insert(trial.to_string()), "{trial}");
    }
}

#[test]
fn the_page_lists_what_only_white_box_tests_see() {
    let rows: String = RULES
        .iter()
        .filter_map(|rule| Some(format!("| {} | {} |\n", rule.number, rule.white_box?)))
        .collect();
    let table = format!("| --- | --- |\n{rows}\n");
    assert!(
        read("docs/internals/conformance.md").contains(&table),
        "{table}"
    );
}
