//! The commands that the docs show.

use std::path::Path;
use std::process::Command;

#[test]
fn every_example_on_the_projects_tables_runs() {
    let (root, folder) = (Path::new(env!("CARGO_MANIFEST_DIR")).join("../.."), tempfile::tempdir().unwrap());
    std::os::unix::fs::symlink(root.join("examples"), folder.path().join("examples")).unwrap();
    let mut count = 0;
    for page in root.join("docs").read_dir().unwrap() {
        let text = std::fs::read_to_string(page.unwrap().path()).unwrap();
        let blocks = text.split("```sh\n").skip(1).filter_map(|rest| rest.split("```").next());
        for arguments in blocks.flat_map(str::lines).filter_map(|line| line.strip_prefix("witena ")) {
            let script = format!("\"$0\" {arguments}");
            let output = Command::new("sh")
                .args(["-c", &script, env!("CARGO_BIN_EXE_witena")])
                .current_dir(&folder)
                .output()
                .unwrap();
            assert!(output.status.success(), "{arguments}: {output:?}");
            count += 1;
        }
    }
    assert!(count > 10);
}
