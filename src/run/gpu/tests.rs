//! The workers here are shell scripts, which fail in the ways that a real one can.

use super::worker::{Reply, receive_work, send_output, send_work};
use super::{Card, Gpu, Installed, Work};
use crate::error::Error;
use crate::frames;
use std::process::Command;
use std::sync::Mutex;
use std::time::Duration;
use tempfile::TempDir;

/// Each worker that is started notes its GPU and its process, and then follows the next script.
fn gpu_with(cards: &[&str], scripts: &'static [&'static str]) -> (TempDir, Gpu) {
    let folder = TempDir::new().unwrap();
    let file = |name| std::fs::File::create(folder.path().join(name)).unwrap();
    let card = |name: &&str| Installed {
        card: Card { name: name.to_string(), capability: 90, driver: "0".into() },
        is_exclusive: name.starts_with("exclusive"),
    };
    frames::send(&mut file("hello"), &Reply::Ok(cards.iter().map(card).collect::<Vec<_>>())).unwrap();
    send_output(&mut file("answer"), Ok(vec![7])).unwrap();
    send_output(&mut file("error"), Err("an illegal address".to_string().into())).unwrap();
    let (path, scripts) = (folder.path().to_owned(), Mutex::new(scripts.iter().cycle()));
    let starter = move |ordinal| {
        let script = format!("echo {ordinal} $$ >>started; {}", scripts.lock().unwrap().next().unwrap());
        let mut shell = Command::new("sh");
        shell.args(["-c", &script]).current_dir(&path);
        shell
    };
    let gpu = Gpu::open(Box::new(starter), Duration::from_secs(2)).unwrap();
    (folder, gpu)
}

fn started(folder: &TempDir, column: usize) -> Vec<String> {
    let text = std::fs::read_to_string(folder.path().join("started")).unwrap();
    text.lines().map(|line| line.split(' ').nth(column).unwrap().into()).collect()
}

#[test]
fn a_worker_that_hangs_errs_or_dies_is_replaced_and_leaves_no_process() {
    let scripts = &[
        "cat hello; exec sleep 100",
        "cat hello error; exec sleep 100",
        "cat hello; head -c 1 >/dev/null",
        "cat hello; head -c 1 >/dev/null; head -c -1 answer",
        "cat hello answer; exec sleep 100",
    ];
    let (folder, gpu) = gpu_with(&["A"], scripts);
    for cause in ["no answer", "an illegal address", "worker died", "worker died"] {
        let outcome = gpu.run(Work::default());
        assert!(matches!(&outcome, Err(Error::Fault(_, said, _)) if said.contains(cause)), "{outcome:?}");
    }
    assert_eq!(gpu.run(Work::default()).unwrap(), [7]);
    drop(gpu);
    assert!(started(&folder, 1).iter().all(|process| !std::path::Path::new("/proc").join(process).exists()));
}

#[test]
fn a_worker_gets_each_piece_of_work_whole() {
    let work = |code: &[u8]| Work { code: code.into(), input: vec![u64::MAX, 1], output_words: 3, ..Work::default() };
    let (codes, mut sent): ([&[u8]; 2], _) = ([b"odd", b""], Vec::new());
    codes.iter().for_each(|code| send_work(&mut sent, work(code)).unwrap());
    let stream = &mut sent.as_slice();
    for code in codes {
        let got = receive_work(stream).unwrap().unwrap();
        assert_eq!((got.code, got.input, got.output_words), (code.to_vec(), vec![u64::MAX, 1], 3));
    }
    assert!(receive_work(stream).unwrap().is_none());
}

#[test]
fn a_gpu_that_takes_no_new_worker_ends_the_run() {
    let (_folder, gpu) = gpu_with(&["A"], &["cat hello error; exec sleep 100", "cat error"]);
    assert!(matches!(gpu.run(Work::default()), Err(Error::Toolchain(_))));
}

#[test]
fn work_spreads_over_the_gpus_of_the_first_ones_model() {
    // No worker answers before a second one has started.
    let script = &["cat hello; until [ $(wc -l <started) = 2 ]; do sleep 0.05; done; cat answer; exec sleep 100"];
    let (folder, gpu) = gpu_with(&["A", "B", "A"], script);
    std::thread::scope(|scope| {
        for _ in 0..2 {
            scope.spawn(|| assert_eq!(gpu.run(Work::default()).unwrap(), [7]));
        }
    });
    assert_eq!((gpu.count, started(&folder, 0)), (2, vec!["0".into(), "2".into()]));
}

/// Three pieces of work at once, each of which must succeed.
fn run_three(gpu: &Gpu) {
    std::thread::scope(|scope| {
        for _ in 0..3 {
            scope.spawn(|| assert_eq!(gpu.run(Work::default()).unwrap(), [7]));
        }
    });
}

#[test]
fn a_gpu_in_exclusive_mode_gets_one_worker() {
    let scripts = &["cat hello; sleep 0.3; cat answer answer answer; exec sleep 100", "cat error"];
    let (folder, gpu) = gpu_with(&["exclusive"], scripts);
    run_three(&gpu);
    assert_eq!(started(&folder, 0), ["0"]);
}

#[test]
fn a_further_gpu_that_another_job_holds_is_left_out() {
    let scripts = &["cat hello; sleep 0.3; cat answer answer answer; exec sleep 100", "cat error"];
    let (_folder, gpu) = gpu_with(&["exclusive", "exclusive"], scripts);
    run_three(&gpu);
}
