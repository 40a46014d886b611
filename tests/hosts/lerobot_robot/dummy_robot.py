"""A LeRobot plug-in with no servo bus: a slide, a claw and a wheel that go where they are told."""

from dataclasses import dataclass

from lerobot.robots import Robot, RobotConfig

LOG = []


@RobotConfig.register_subclass("dummy")
@dataclass
class DummyConfig(RobotConfig):
    calibrated: bool = True


class Dummy(Robot):
    config_class, name = DummyConfig, "dummy"
    action_features = dict.fromkeys(("slide.pos", "gripper.pos", "wheel.vel"), float)
    observation_features = {**action_features, "battery": float}
    is_connected = is_calibrated = False

    def __init__(self, config):
        super().__init__(config)
        self.config, self.is_calibrated = config, config.calibrated
        self.at = dict.fromkeys(self.observation_features, 0.0)

    def connect(self, calibrate=True):
        LOG.append("connect")
        self.is_connected = True

    def disconnect(self):
        LOG.append("let go")
        self.is_connected = False

    def get_observation(self):
        return dict(self.at)

    def send_action(self, action):
        LOG.append(action)
        self.at.update(action)

    def calibrate(self):
        raise AssertionError("it would prompt")

    def configure(self):
        pass


@RobotConfig.register_subclass("limp")
@dataclass
class LimpConfig(DummyConfig):
    disable_torque_on_disconnect: bool = True


class Limp(Dummy):
    """Connects with no argument, as LeKiwi's client does, and drops its arm as OpenArm's does."""

    config_class, name = LimpConfig, "limp"

    def connect(self):
        LOG.append("sag")
        self.is_connected = True

    def disconnect(self):
        LOG.append("let go" if self.config.disable_torque_on_disconnect else "disconnect")
        self.is_connected = False
