"""LeRobot's real-time chunking: each chunk is guided to agree with the rest of the one before."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from lerobot.inference import ExecutionMode, predict_chunk
from lerobot.policies import RTCConfig
from lerobot.processor import NormalizerProcessorStep, RelativeActionsProcessorStep

from robotrial_hosts.errors import InputError


class RealTime:
    def __init__(self, policy: Any, before: Any, after: Any) -> None:
        """The settings are the config's `rtc_config`, or else LeRobot's defaults."""
        self._policy, self._after, self._spec = policy, after, policy.chunk_inference_spec()
        config = replace(getattr(policy.config, "rtc_config", None) or RTCConfig(), enabled=True)
        self._horizon, length = config.execution_horizon, self._spec.prediction_steps
        if config.mode != "guided" or not 0 < self._horizon <= length:
            raise InputError(
                "real-time chunking needs the mode 'guided', and a horizon from 1 to the chunk's "
                f"{length} rows; give 'options: {{rtc_config: {{execution_horizon: N}}}}'"
            )
        policy.config.rtc_config = config
        if hasattr(policy, "init_rtc_processor"):
            policy.init_rtc_processor()
        relative = (each for each in before.steps if isinstance(each, RelativeActionsProcessorStep))
        self._relative = next((each for each in relative if each.enabled), None)
        normalizers = (each for each in before.steps if isinstance(each, NormalizerProcessorStep))
        self._normalizer = next(normalizers, None)
        self._last: dict[object, tuple[Any, Any]] = {}
        """Each attempt's latest chunk, in the model's units and in the robot's."""

    def chunk(self, attempt: object, batch: Any, unplayed: int, delay: int) -> Any:
        model = robot = None
        if unplayed:
            model, robot = (rows[-unplayed:] for rows in self._last[attempt])
        found = predict_chunk(
            self._policy,
            self._after,
            batch,
            spec=self._spec,
            mode=ExecutionMode.RTC_GUIDED,
            canonical_action_dim=self._policy.config.action_feature.shape[0],
            model_action_dim=None if model is None else model.shape[1],
            device=self._policy.config.device,
            rtc_horizon=self._horizon,
            inference_delay=delay,
            model_continuation=model,
            canonical_continuation=robot,
            relative_step=self._relative,
            normalizer_step=self._normalizer,
        )
        self._last[attempt] = found.model_actions.float(), found.canonical_actions.float().cpu()
        return self._last[attempt][1]

    def forget(self, attempt: object) -> None:
        self._last.pop(attempt, None)
