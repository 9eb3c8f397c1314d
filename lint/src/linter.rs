//! Walks a trace, and shows each rule the events that it checks.

use std::io::Read;

use cugltrace_format::record::Exit;
use cugltrace_format::{Api, Call, Effect, Ending, Entry, Reader, Record};
use cugltrace_model::sharing::ResourceId;
use cugltrace_model::{Model, Reorderer, Scene};

use crate::agenda::{Agendas, checks};
use crate::blame::Topic;
use crate::draft::Draft;
use crate::ledger::{Folio, Ledger};
use crate::rule::{Check, End};
use crate::unseen::Unseen;
use crate::{Config, Outcome, rules, words};

/// Lints one trace.
pub struct Linter {
    order: Reorderer,
    model: Model,
    agendas: Agendas,
    ledger: Ledger,
    unseen: Unseen,
    /// Calls are missing, so the model's state cannot be trusted.
    has_gap: bool,
    exit: Option<Exit>,
}

impl Default for Linter {
    fn default() -> Self {
        Self::new()
    }
}

impl Linter {
    /// A linter with every rule at its own severity.
    pub fn new() -> Self {
        Self::with_config(Config::default())
    }

    /// A linter with these settings.
    pub fn with_config(config: Config) -> Self {
        Self {
            order: Reorderer::default(),
            model: Model::default(),
            agendas: Agendas::default(),
            ledger: Ledger::new(config),
            unseen: Unseen::default(),
            has_gap: false,
            exit: None,
        }
    }

    /// The state after the entries so far, with the recorded results believed.
    pub fn model(&self) -> &Model {
        &self.model
    }

    /// Lints the rest of `reader`.
    pub fn run(mut self, reader: &mut Reader<impl Read>) -> Outcome {
        while !self.model.is_full()
            && let Some(entry) = reader.next_entry()
        {
            self.entry(entry);
        }
        self.finish(reader.survey().ending == Some(Ending::Whole))
    }

    /// Takes the trace's next entry.
    pub fn entry(&mut self, entry: &Entry) {
        if self.order.lets_pass(entry) {
            return self.visit(entry);
        }
        self.order.hold(entry.clone());
        self.visit_held(false);
    }

    /// Gives the findings. Unless the file `is_whole`, nothing is claimed that its rest could change.
    pub fn finish(mut self, is_whole: bool) -> Outcome {
        self.visit_held(true);
        if is_whole && !self.has_gap && !self.model.is_full() {
            let living = |(number, process): (u32, &cugltrace_model::Process)| {
                (number, process.sharing.resources.living().into_iter().map(|(id, _)| id).collect())
            };
            let left: Vec<(u32, Vec<_>)> = self.model.processes().map(living).collect();
            left.into_iter().for_each(|(process, resources)| self.check_ends(process, resources));
        }
        let mut outcome = Outcome { overflow: self.model.overflow(), ..Outcome::default() };
        self.ledger.close(&mut outcome);
        self.unseen.close(self.has_gap, &mut outcome);
        outcome
    }

    fn visit_held(&mut self, has_ended: bool) {
        while let Some(entry) = self.order.take(has_ended) {
            self.visit(&entry);
        }
    }

    fn visit(&mut self, entry: &Entry) {
        match entry {
            _ if self.model.is_full() => return,
            Entry::Call(call) => return self.visit_call(call),
            Entry::Other(Record::Gap(_)) => self.has_gap = true,
            Entry::Other(Record::Exit(exit)) => self.exit = Some(*exit),
            Entry::Other(Record::Fault(fault)) if !self.has_gap => {
                let process = self.model.process_of(fault.thread);
                for (rule, check) in checks() {
                    if let Check::Fault(check) = check
                        && let Some(draft) = check(self.model.process(process), fault)
                    {
                        self.ledger.enter(rule, process, draft);
                    }
                }
            }
            _ => {}
        }
        self.model.follow(entry);
    }

    fn visit_call(&mut self, call: &Call) {
        let scene = self.model.scene(call);
        let has_failed =
            call.failure().is_some() || call.result.is_none() && scene.predict().reason().is_some();
        self.unseen.note(&scene);
        if self.has_gap {
            // That a call failed is still true, though its cause may be in the gap.
            let draft = call.failure().and_then(|_| rules::failed_call::unexplained(&scene));
            draft.and_then(|draft| self.ledger.enter(&rules::failed_call::RULE, call.process, draft));
            return;
        }
        if has_failed {
            if check_failure(&mut self.ledger, &scene).is_none() {
                self.unseen.note_unreported(call);
            }
        } else if call.function.api() != Api::Window {
            check_success(&mut self.ledger, &mut self.agendas, &scene);
        }
        let ending = may_end(&scene);
        call.result.into_iter().for_each(|result| self.model.apply(call, result));
        if !ending.is_empty() {
            let resources = &self.model.process(call.process).sharing.resources;
            let has_ended =
                |&id: &ResourceId| resources.get(id).is_some_and(|resource| resource.ended().is_some());
            self.check_ends(call.process, ending.into_iter().filter(has_ended).collect());
        }
    }

    fn check_ends(&mut self, number: u32, resources: Vec<ResourceId>) {
        let process = self.model.process(number);
        let is_normal_exit = self.exit.is_some_and(|exit| exit.signal == 0);
        for id in resources {
            // If the program tried to map or unregister it and failed, that is the finding.
            let tried = [Topic::NotMapped(id), Topic::StillRegistered(id)];
            if tried.into_iter().any(|topic| self.ledger.blamed_for(number, topic).is_some()) {
                continue;
            }
            let end = End { process, resource: &process.sharing.resources[id], is_normal_exit };
            for (rule, check) in checks() {
                if let Check::End(check) = check
                    && let Some(draft) = check(&end)
                {
                    self.ledger.enter(rule, number, draft);
                }
            }
        }
    }
}

/// The living resources that a call could end.
fn may_end(scene: &Scene) -> Vec<ResourceId> {
    let resources = &scene.sharing.resources;
    match scene.call.function.effect {
        Effect::Unregister => scene.resources().filter(|&id| resources[id].ended().is_none()).collect(),
        Effect::DestroyCudaContext | Effect::ReleasePrimary | Effect::ResetPrimary => {
            resources.living().into_iter().map(|(id, _)| id).collect()
        }
        _ => Vec::new(),
    }
}

fn check_success(ledger: &mut Ledger, agendas: &mut Agendas, scene: &Scene) {
    let (call, resources) = (scene.call, &scene.sharing.resources);
    if ledger.has_blame() {
        Topic::mended_by(scene).into_iter().for_each(|topic| ledger.absolve(call.process, topic));
    }
    let is_gl = call.function.api() == Api::Gl;
    // Most calls of most programs end here.
    if is_gl && resources.made() == 0 {
        return;
    }
    let agenda = agendas.of(call.function);
    let uses = if is_gl && resources.is_any_mapped() { scene.gl_uses() } else { Vec::new() };
    let touches = if is_gl { Vec::new() } else { scene.touches() };
    if !agenda.is_named && uses.is_empty() && touches.is_empty() {
        return;
    }
    for &(rule, check) in &agenda.checks {
        let mut enter = |draft: Draft| _ = ledger.enter(rule, call.process, draft);
        match check {
            Check::Call(_, check) => check(scene).into_iter().for_each(enter),
            Check::Resource(_, check) => {
                scene.resources().filter_map(|id| check(scene, &resources[id])).for_each(enter);
            }
            // A call counts once, however many of its arguments lead to the same kind of fault.
            Check::Touch(check) if let Some(draft) = touches.iter().find_map(|touch| check(scene, touch)) => {
                enter(draft)
            }
            Check::Use(check) => {
                let drafts = uses.iter().filter_map(|used| check(scene, used));
                drafts
                    .max_by_key(|draft| draft.severity.unwrap_or(rule.severity))
                    .into_iter()
                    .for_each(enter);
            }
            _ => {}
        }
    }
}

/// Gives the finding that a failed call belongs to, if any rule cares.
fn check_failure(ledger: &mut Ledger, scene: &Scene) -> Option<Folio> {
    let call = scene.call;
    if words::is_runtime_probe(call) {
        return None;
    }
    let reason = scene.predict().reason();
    let topics = reason.map(|reason| Topic::behind(scene, reason)).unwrap_or_default();
    let folio = match topics.into_iter().find_map(|topic| ledger.blamed_for(call.process, topic)) {
        Some(folio) => {
            ledger.add_symptom(folio, call);
            folio
        }
        None => {
            let by_reason = |(rule, check): (_, &Check)| match check {
                Check::Refusal(check) => Some((rule, check(scene, reason?)?)),
                _ => None,
            };
            let by_result = |(rule, check): (_, &Check)| match check {
                Check::Failure(check) => Some((rule, check(scene)?)),
                _ => None,
            };
            let (rule, mut draft) = checks().find_map(by_reason).or_else(|| checks().find_map(by_result))?;
            draft.notes.extend(words::debug_message(call));
            ledger.enter(rule, call.process, draft)?
        }
    };
    ledger.blame(call.process, Topic::left_by(scene, reason), folio);
    Some(folio)
}
