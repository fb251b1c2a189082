from tests.web.support import Clinic
from weighpoint.web.jobs import couriers


class Sender(Clinic):
    def __init__(self, place, **settings):
        super().__init__(place, **settings)
        self.couriers = couriers(self.site)

    def deliver(self, after=0):
        self.now += after
        for courier in self.couriers:
            while courier.deliver():
                pass

    def answer(self, action, who="p1", **fields):
        client, url = self.client("manager"), f"/api/participants/{who}/actions"
        client.post(url, json={"action": action, **fields}).raise_for_status()
